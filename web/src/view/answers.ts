// The answers to the script. Those of a new run take the places of the old one by one, so that nothing jumps.
import type { Entry } from "../engine/protocol.ts";
import { button, byId, make } from "./dom.ts";
import { figureButtons } from "./saving.ts";

export function cardOf(entry: Entry): HTMLElement {
  const tools = make("div", { className: "tools" });
  if (entry.kind !== "answer") {
    return make("article", { className: `card ${entry.kind}` }, make("pre", {}, entry.text.trimEnd()), tools);
  }
  // The library has escaped all the user's text.
  const card = make("article", { className: `card ${entry.reliable ? "result" : "result unreliable"}`, innerHTML: entry.html });
  const figure = card.querySelector("svg");
  if (figure) tools.append(...figureButtons(entry.name, figure));
  card.append(tools);
  return card;
}

export class Answers {
  onLineChosen?: (line: number) => void;
  readonly #list = byId("answers");
  #file = "";
  #oldResults: Element[] = [];
  #oldMessages: Element[] = [];

  clear(): void {
    this.#list.replaceChildren();
    byId("transcript").replaceChildren();
    this.#oldResults = this.#oldMessages = [];
  }

  outdate(): void {
    for (const card of [...this.#list.children, ...byId("transcript").children]) card.classList.add("outdated");
  }

  begin(file: string): void {
    this.outdate();
    byId("transcript").replaceChildren();
    this.#file = file;
    this.#oldResults = [...this.#list.querySelectorAll(".result")];
    this.#oldMessages = [...this.#list.querySelectorAll(":scope > :not(.result)")];
  }

  add(entry: Entry, isOutdated: boolean): void {
    for (const message of this.#oldMessages.splice(0)) message.remove();
    const card = cardOf(entry);
    card.classList.toggle("outdated", isOutdated);
    const { line } = entry;
    if (line !== undefined && entry.file === this.#file) {
      card.lastElementChild?.append(button(`line ${String(line)}`, () => this.onLineChosen?.(line), { className: "quiet" }));
    }
    this.#list.insertBefore(card, this.#oldResults[0] ?? null);
    const replaced = entry.kind === "answer" ? this.#oldResults.shift() : undefined;
    const folds = [...(replaced?.querySelectorAll("details") ?? [])];
    card.querySelectorAll("details").forEach((fold, k) => (fold.open = folds[k]?.open ?? fold.open));
    replaced?.remove();
  }

  end(keepsOldResults: boolean): void {
    for (const card of [...this.#oldMessages, ...(keepsOldResults ? [] : this.#oldResults)]) card.remove();
    if (this.#list.childElementCount > 0) return;
    const example = make("code", {}, "query 1 + 1");
    this.#list.append(make("p", { className: "empty" }, "The script asks nothing yet. Try a line such as ", example, "."));
  }
}
