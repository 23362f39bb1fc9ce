// The dialog that shows how a data file was read.
import { type Engine, Stopped } from "../engine/engine.ts";
import type { Column, Entry } from "../engine/protocol.ts";
import { cardOf } from "./answers.ts";
import { button, byId, counted, make } from "./dom.ts";

const mostColumns = 200;

/** `script` defines the names that are taken. */
export function readStatement(file: string, script: string): string {
  const taken = new Set(script.match(/[\p{L}\p{N}_]+(?=\s*[=~[])|(?<=\b(?:data|model)\s+)[\p{L}\p{N}_]+/gu));
  let name = "d";
  for (let number = 2; taken.has(name); ++number) name = `d${String(number)}`;
  const quoted = file.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
  return `data ${name} = read("${quoted}")`;
}

function tableOf(columns: Column[]): HTMLElement {
  const row = (cell: (column: Column) => HTMLElement) => make("tr", {}, ...columns.map(cell));
  const facts = ({ kind, missing }: Column) => (missing ? `${kind}, ${String(missing)} missing` : kind);
  const valueCell = (value: string | null | undefined) =>
    value === null ? make("td", { className: "faint" }, "missing") : make("td", {}, value ?? "");
  const rows = Math.max(...columns.map(({ first }) => first.length));
  const head = make(
    "thead",
    {},
    row(({ name }) => make("th", {}, name)),
    row((column) => make("td", { className: "faint" }, facts(column))),
  );
  const body = Array.from({ length: rows }, (_, k) => row(({ first }) => valueCell(first[k])));
  return make("div", { className: "scrolls", tabIndex: 0 }, make("table", {}, head, make("tbody", {}, ...body)));
}

function sizeOf(columns: Column[]): string {
  const [size, ...others] = new Set(columns.flatMap((column) => column.size ?? []));
  const isTable = size !== undefined && others.length === 0;
  return isTable ? `${counted(size, "row")}, ${counted(columns.length, "column")}` : counted(columns.length, "key");
}

/** `reader` is a worker for this alone, so that a large file holds nothing else up. */
export async function showPreview(reader: Engine, file: string, statement: string, use: () => void): Promise<void> {
  const dialog = byId("preview") as HTMLDialogElement;
  const body = make("div", {}, "Reading…");
  const actions = make("footer", {}, button("Close", () => dialog.close()));
  dialog.replaceChildren(make("h2", { id: "preview-title" }, file), body, actions);
  dialog.onclose = () => reader.stop();
  if (!dialog.open) dialog.showModal();

  const entries: Entry[] = [];
  let columns: Column[] = [];
  try {
    columns = await reader.call("preview", [file], (news) => entries.push(...("entries" in news ? news.entries : [])));
  } catch (fault) {
    if (fault instanceof Stopped) return;
    entries.push({ kind: "error", text: "error: this file needs more memory than the browser gives" });
  }
  for (const { fault } of columns) if (fault) entries.push({ kind: "warning", text: `warning: ${fault}` });
  body.replaceChildren(...entries.map(cardOf));
  if (columns.length > 0) body.prepend(make("p", { className: "faint" }, sizeOf(columns)), tableOf(columns.slice(0, mostColumns)));
  const add = button("Add to the script", () => (dialog.close(), use()), { className: "primary" });
  actions.prepend(make("code", {}, statement), add);
  add.focus();
}
