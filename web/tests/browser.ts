// Chromium, and a plain file server for dist/web: under a folder, with no special headers and no type for .wasm.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { basename, extname, join } from "node:path";
import { after, type TestContext } from "node:test";
import { type BrowserContextOptions, chromium } from "playwright-core";
import type { Page } from "playwright-core";

export const dist = join(import.meta.dirname, "../../dist/web");
const types = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };

export const site = { isUp: true, change: (name, bytes) => bytes, requests: [] };
const server = createServer(async (request, response) => {
  if (!site.isUp) return request.destroy();
  site.requests.push(`${request.method} ${request.url}`);
  const name = request.url.endsWith("/") ? "index.html" : basename(request.url);
  const bytes = await readFile(join(dist, name)).catch(() => undefined);
  response.writeHead(bytes ? 200 : 404, { "Content-Type": types[extname(name)] ?? "application/octet-stream" });
  response.end(bytes && site.change(name, bytes));
});
await once(server.listen(0, "127.0.0.1"), "listening");
export const address = `http://127.0.0.1:${server.address().port}/course/bmod/`;

const browser = await chromium.launch({
  executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
after(async () => {
  await browser.close();
  server.close();
});

/** A first visit. The test fails if the page throws, or asks anything of another host. */
export async function visit(t: TestContext, options: BrowserContextOptions = {}, url = address): Promise<Page> {
  const context = await browser.newContext({ viewport: { width: 1280, height: 720 }, ...options });
  context.setDefaultTimeout(90_000);
  const faults = [];
  context.on("weberror", (fault) => faults.push(fault.error().message));
  context.on("request", (request) => /^http/.test(request.url()) && !request.url().startsWith(address) && faults.push(request.url()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

export const editor = (page: Page) => page.getByRole("textbox", { name: "Script", exact: true });
export const click = (page: Page, name: string | RegExp) => page.getByRole("button", { name, exact: true }).first().click();
export const scriptOf = async (page: Page) => (await page.locator("#editor .cm-line").allTextContents()).join("\n");

/** Waits for an answer or a message that is up to date. */
export async function shown(page: Page, text: string | RegExp) {
  const card = page.locator("#results .card:not(.outdated)", { hasText: text }).first();
  await card.waitFor();
  return card;
}

export async function write(page: Page, script: string) {
  await editor(page).focus();
  await page.keyboard.press("Control+a");
  await page.keyboard.insertText(script);
}

export async function run(page: Page, script: string) {
  await write(page, script);
  await page.keyboard.press("Control+Enter");
}

export async function choose(page: Page, menu: string, item: string | RegExp) {
  await page.locator("summary", { hasText: menu }).click();
  await page.locator(".menu[open] button", { hasText: item }).first().click();
}

export async function ask(page: Page, text: string) {
  await page.getByRole("textbox", { name: "Prompt" }).focus();
  await page.keyboard.insertText(text);
  await page.keyboard.press("Enter");
}

export async function downloaded(page: Page, act: () => Promise<unknown>) {
  const [download] = await Promise.all([page.waitForEvent("download"), act()]);
  return { name: download.suggestedFilename(), bytes: await readFile(await download.path()) };
}

export async function drop(page: Page, name: string, text: string) {
  const dataTransfer = await page.evaluateHandle(([name, text]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], name));
    return transfer;
  }, [name, text]);
  await editor(page).dispatchEvent("drop", { dataTransfer });
}
