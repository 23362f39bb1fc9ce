// The built page, as a user drives it. The first script has p ~ Beta(2 + 7, 2 + 3), whose mean is 9/14.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { strFromU8, unzipSync } from "fflate";
import { address, ask, choose, click, dist, downloaded, drop, editor, run, scriptOf, shown, site, visit, write } from "./browser.ts";

const firstAnswer = "E(p) = 0.642857";
const endless = `x ~ Normal(0, 1)
observe 1 ~ StudentT(3, x, 1)
query 6 * 7
set method = "mcmc"
set warmup = 10000000
set time_limit = 3000
query E(x)`;

async function answered(t, options) {
  const page = await visit(t, options);
  await shown(page, firstAnswer);
  return page;
}

test("all the files are at most 2.5 MB compressed", () => {
  const bytes = readdirSync(dist).reduce((total, name) => total + gzipSync(readFileSync(join(dist, name))).length, 0);
  assert.ok(bytes <= 2.5e6, `${bytes} bytes`);
});

test("the first visit shows answers with their method, working and plot", async (t) => {
  const page = await answered(t);
  const card = await shown(page, firstAnswer);
  assert.match(await card.innerText(), /conjugate/);
  assert.doesNotMatch(await card.innerText(), /Beta/);
  await card.locator("summary").click();
  assert.match(await card.innerText(), /Beta/);
  assert.equal(await page.locator("#answers svg").count(), 1);
});

test("typing reruns the script, and a fault is shown in both panes", async (t) => {
  const page = await answered(t);
  await write(page, "p ~ Beta(1, 3)\nquery E(p)");
  await shown(page, "E(p) = 0.25");
  await write(page, "p ~ Betta(1, 3)\nquery E(p)");
  await shown(page, /error: .*Betta/);
  await page.locator(".cm-lintRange-error", { hasText: "Betta" }).hover();
  await page.locator(".cm-tooltip", { hasText: /did you mean Beta/ }).waitFor();
  await page.locator(".result.outdated", { hasText: "0.25" }).waitFor();
});

test("the editor colours, completes and explains", async (t) => {
  const page = await answered(t);
  await page.locator("#editor .is-distribution", { hasText: "Binomial" }).hover();
  await page.locator(".cm-tooltip .help", { hasText: /Binomial\(n, p/ }).waitFor();
  await write(page, "x ~ ");
  await page.keyboard.type("Poiss");
  await page.getByRole("option", { name: /Poisson/ }).first().waitFor();
  await page.waitForTimeout(200); // CodeMirror takes no key for a list that has only just opened
  await page.keyboard.press("Tab");
  assert.equal(await scriptOf(page), "x ~ Poisson");
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("F1");
  await page.locator(".cm-tooltip .help", { hasText: /Poisson\(rate/ }).waitFor();
});

test("a data number follows a drag, and a slider's keys", async (t) => {
  const page = await answered(t);
  await page.getByRole("slider", { name: "heads" }).press("ArrowRight");
  await shown(page, "E(p) = 0.714286");
  const { x, y } = await page.locator(".draggable").nth(2).boundingBox();
  await page.mouse.move(x + 3, y + 8);
  await page.mouse.down();
  await page.mouse.move(x + 3 + 96, y + 8, { steps: 4 });
  await page.mouse.up();
  assert.match(await scriptOf(page), /data a = 10\n/);
  await shown(page, "E(p) = 0.818182");
});

test("a sampled answer has its error, and an unreliable one its mark", async (t) => {
  const page = await answered(t);
  await run(page, 'x ~ Normal(3, 1)\nset method = "mcmc"\nquery E(x)\nset draws = 20\nset warmup = 5\nquery SD(x)');
  assert.match(await (await shown(page, "E(x) =")).innerText(), /±.*mcmc/);
  assert.match(await page.locator(".card.unreliable").innerText(), /should not be relied on/);
});

test("the prompt goes on from the script", async (t) => {
  const page = await answered(t);
  await ask(page, "E(1 - p)");
  await shown(page, "E(1 - p) = 0.357143");
  await ask(page, "observe 6 ~ Binomial(6,");
  await page.locator("#prompt .cm-line").nth(1).waitFor();
  await ask(page, "p); E(p)");
  await shown(page, "E(p) = 0.75");
  await ask(page, ":undo");
  await shown(page, "took back");
  await ask(page, "E(14 * p)");
  await shown(page, "E(14 * p) = 9");
  await ask(page, ":help Gamma");
  assert.match(await page.locator("#reference-page tr").first().innerText(), /^Gamma\(/);
});

test("a long run shows its progress and first answers, and Stop keeps the script", async (t) => {
  const page = await answered(t);
  await run(page, endless);
  await shown(page, "6 * 7 = 42");
  await page.getByRole("status").filter({ hasText: /… [3-9] s/ }).waitFor();
  await click(page, "Stop");
  assert.equal(await page.getByRole("status").innerText(), "Stopped.");
  assert.equal(await scriptOf(page), endless);
  await page.reload();
  await page.getByRole("status").filter({ hasText: "waits for Run" }).waitFor();
  await run(page, "query 2 + 3");
  await shown(page, "2 + 3 = 5");
});

test("a Stop at the prompt loses nothing that was entered", async (t) => {
  const page = await answered(t);
  await ask(page, "k = 28; k + 1");
  await shown(page, "k + 1 = 29");
  await ask(page, endless.replace("query 6 * 7\n", ""));
  await click(page, "Stop");
  await ask(page, "E(k * p)");
  await shown(page, "E(k * p) = 18");
});

test("too much memory and too deep a recursion give messages, and the page goes on", async (t) => {
  const page = await answered(t);
  await run(page, "x = fill(1.5, 260000000)\nquery sum(cumsum(x))");
  await shown(page, /error: .*memory/);
  await run(page, "fn f(n) = if n == 0 then 0 else 1 + f(n - 1)\nquery f(150)\nquery f(5000)");
  await shown(page, "f(150) = 150");
  await shown(page, /error: calls are nested/);
  await run(page, "query 2 + 3");
  await shown(page, "2 + 3 = 5");
});

test("a dropped file is shown as it was read, can be read, and is not sent", async (t) => {
  const page = await answered(t);
  await run(page, "query mean(d.y)");
  await drop(page, "my marks.csv", "y;who;z\n1,5;Ann;NA\n2,5;Bo;3\n");
  const table = await page.locator("#preview table").innerText();
  assert.match(table, /y\s+who\s+z\s+number\s+text\s+number, 1 missing\s+1\.5\s+"Ann"\s+missing/);
  await click(page, "Add to the script");
  await shown(page, "mean(d.y) = 2");
  await page.reload();
  await shown(page, "mean(d.y) = 2");

  await drop(page, "broken.json", '{"a": [1, 2');
  await page.locator("#preview .error", { hasText: "broken.json" }).waitFor();
  await click(page, "Close");
  await click(page, "Remove my marks.csv");
  await shown(page, /no such file/);
  assert.deepEqual(site.requests.filter((request) => !/^GET \/course\/bmod\/[\w.-]*$/.test(request)), []);
});

test("the script, report, draws, written files and figures can be downloaded", async (t) => {
  const page = await answered(t);
  const from = (item) => downloaded(page, () => choose(page, "Download", item));
  assert.match(String((await downloaded(page, () => click(page, "Download the figure as SVG"))).bytes), /^<svg[^>]+xmlns=/);
  const png = (await downloaded(page, () => click(page, "Download the figure as PNG"))).bytes;
  assert.deepEqual([String(png.subarray(1, 4)), png.readUInt32BE(16) > 1000], ["PNG", true]);

  const script = 'p ~ Beta(9, 5)\nquery E(p)\nquery {a: [1, 2]}, to="table.csv"';
  await run(page, script);
  await page.getByRole("button", { name: "Download table.csv" }).waitFor();
  assert.deepEqual(await from("Script"), { name: "coin.bmod", bytes: Buffer.from(script) });
  assert.match(String((await from("Report")).bytes), /^<!DOCTYPE html>.*0\.642857/s);
  assert.equal(String((await from("table.csv")).bytes), "a\n1\n2\n");
  const chain = strFromU8(unzipSync((await from("Draws")).bytes)["chain-1.csv"]);
  const [heading, ...rows] = chain.split("\n").filter((line) => /^[^#]/.test(line)).map((line) => line.split(","));
  const mean = rows.reduce((total, row) => total + Number(row[heading.indexOf("p")]), 0) / rows.length;
  assert.ok(Math.abs(mean - 9 / 14) < (4 * 0.124) / Math.sqrt(rows.length), `${mean}`);
});

test("work survives a reload, a second tab, an example and a link", async (t) => {
  const page = await answered(t);
  await write(page, "query 100 + 1");
  await page.reload();
  await shown(page, "= 101");
  const second = await page.context().newPage();
  await second.goto(address);
  await shown(second, "= 101");
  await write(second, "query 100 + 2 # θ");
  await shown(page, "= 102");

  await click(second, "Share");
  const link = await second.getByRole("textbox", { name: "Link to this script" }).inputValue();
  await write(second, "query 100 + 3");
  await choose(second, "Examples", "forecast");
  await second.locator("#answers .result").first().waitFor();
  await write(second, "query 200 + 1");
  await second.goto(link);
  await shown(second, "= 102");
  assert.equal(await scriptOf(second), "query 100 + 2 # θ");
  await write(second, "query 300 + 1");
  await second.reload();
  await shown(second, "= 301");

  await shown(page, "= 103");
  for (const [name, answer] of [[/^forecast/, "= 201"], [/^coin 2[A-Z]/, "= 301"]]) {
    await choose(page, "My scripts", name);
    await shown(page, answer);
  }
  await page.goto(link.slice(0, -8));
  await page.getByRole("alert").filter({ hasText: "cut short" }).waitFor();
  assert.equal(await scriptOf(page), "query 300 + 1");
});

test("after the first visit it works offline, and then takes a new version", async (t) => {
  const page = await answered(t);
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  t.after(() => Object.assign(site, { isUp: true, change: (name, bytes) => bytes }));
  site.isUp = false;
  await page.reload();
  await shown(page, firstAnswer);
  await click(page, "Reference");
  await page.locator("#reference-page", { hasText: "Dirichlet" }).waitFor();

  site.isUp = true;
  site.change = (name, bytes) =>
    name === "service-worker.js" ? String(bytes).replace(/version:"/, "$&new")
    : name === "index.html" ? String(bytes).replace(">Answers<", ">New answers<") : bytes;
  await page.evaluate(async () => void (await (await navigator.serviceWorker.ready).update()));
  await click(page, "Reload");
  await page.getByRole("heading", { name: "New answers" }).waitFor();
});

test("labels, names of files and shared scripts stay text", async (t) => {
  const markup = "<img src=x onerror=alert(1)>";
  const page = await answered(t);
  await page.getByRole("textbox", { name: "Name of the script" }).fill(markup);
  await drop(page, `${markup}.csv`, `${markup},y\n${markup},1\n`);
  await page.locator("#preview td", { hasText: markup }).waitFor();
  assert.equal(await page.locator("#preview img").count(), 0);
  await click(page, "Close");
  await run(page, `c ~ Choice(["${markup}", "b"])\nquery c\nplot c, title="${markup}"\nexplain P(c == "${markup}")\nassert false, "${markup}"`);
  await shown(page, /error: .*<img/);
  await click(page, "Share");
  const other = await visit(t, {}, await page.getByRole("textbox", { name: "Link to this script" }).inputValue());
  await shown(other, /error: .*<img/);
  await page.locator("summary", { hasText: "My scripts" }).click();
  assert.equal(await other.title(), `${markup} · bmod`);
  assert.equal(await other.locator("#answers .result", { hasText: markup }).count(), 3);
  for (const each of [page, other]) assert.equal(await each.locator('img[src="x"]').count(), 0);
});

test("Tab reaches every part, and keys alone open an example", async (t) => {
  const page = await answered(t);
  const reached = [];
  while (reached.at(-1) !== "Prompt" && reached.length < 50) {
    await page.keyboard.press("Tab");
    reached.push(await page.evaluate(() => document.activeElement.ariaLabel ?? (document.activeElement.labels?.[0] ?? document.activeElement).textContent));
  }
  for (const name of ["Examples", "Reference", "Download", "Run", "Script", "heads7", "Add a file", "How it was found", "Prompt"]) {
    assert.ok(reached.includes(name), `${name} is not among ${reached}`);
  }
  await page.locator("summary", { hasText: "Examples" }).focus();
  for (const key of ["Enter", "ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await shown(page, "Gamma(shape=36, rate=7)");
});

test("on a phone in the dark nothing overflows", async (t) => {
  const page = await answered(t, { viewport: { width: 360, height: 720 }, colorScheme: "dark", hasTouch: true });
  const brightness = () => editor(page).evaluate((element) => parseInt(getComputedStyle(element).color.slice(4)));
  assert.ok((await brightness()) > 200);
  await choose(page, "Examples", "visits");
  await shown(page, "mle(rate)");
  await page.locator("summary", { hasText: "Download" }).click();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await click(page, "Switch between light and dark");
  assert.ok((await brightness()) < 50);
});
