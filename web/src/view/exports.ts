// What leaves the page: downloads, and a link.
import { zipSync } from "fflate";
import type { Runner } from "../runner.ts";
import { fragmentOf } from "../store/links.ts";
import type { Scripts } from "../store/scripts.ts";
import { make, notify } from "./dom.ts";
import { item } from "./menus.ts";
import { save } from "./saving.ts";

async function saveReport(runner: Runner, stem: string): Promise<void> {
  await runner.catchUp();
  if (runner.report) save(`${stem}.html`, runner.report.bytes, "text/html");
  else notify("There is no report until the script has run to its end.");
}

async function saveDraws(runner: Runner, stem: string): Promise<void> {
  await runner.catchUp();
  const messages: string[] = [];
  const chains = await runner.draws((entry) => messages.push("text" in entry ? entry.text : ""));
  if (messages.length > 0) notify(messages.join("").trim());
  if (chains.length === 0) return;
  const archive = zipSync(Object.fromEntries(chains.map(({ name, bytes }) => [name, bytes])), { level: 1 });
  save(`${stem}-draws.zip`, archive, "application/zip");
}

export function downloadItems(scripts: Scripts, runner: Runner): HTMLElement[] {
  const { name, text } = scripts.script();
  return [
    item("Script", name, () => save(name, text)),
    item("Report", "One page with the script, its answers and their working", () => saveReport(runner, scripts.name)),
    item("Draws", "A CSV file for each chain, as CmdStan writes them", () => saveDraws(runner, scripts.name)),
    ...runner.written.map((file) => item(file.name, "Written by to=", () => save(file.name, file.bytes))),
  ];
}

export async function share(scripts: Scripts): Promise<void> {
  const script = { name: scripts.name, text: scripts.script().text };
  const link = new URL(await fragmentOf(script), location.href).href;
  const field = make("input", { value: link, readOnly: true, ariaLabel: "Link to this script" });
  const caveat = /\bread\(/.test(script.text) ? " It holds the script, but none of your files. " : " ";
  try {
    await navigator.clipboard.writeText(link);
    notify(`The link is copied.${caveat}`, field);
  } catch {
    notify(`Copy this link.${caveat}`, field);
  }
  field.select();
}
