// The prompt, on the session that the script made.
import { history, historyKeymap, insertNewline, standardKeymap } from "@codemirror/commands";
import { Prec } from "@codemirror/state";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import { assistance } from "../editor/assistance.ts";
import { highlighting } from "../editor/highlighting.ts";
import type { Engine } from "../engine/engine.ts";
import type { Entry } from "../engine/protocol.ts";
import type { Runner } from "../runner.ts";
import { cardOf } from "./answers.ts";
import { byId, make } from "./dom.ts";
import { openReference } from "./reference.ts";

const help = `Write statements as in the script. An expression alone is a query.
Defining a name again replaces it, and all that depends on it follows.
Running the script starts afresh.
  :help NAME   find a name in the reference
  :model       show the statements that are in force
  :undo        take back the last change
  :reset       forget everything`;

export class Prompt {
  readonly #view: EditorView;
  readonly #runner: Runner;
  readonly #earlier: string[] = [];
  #recalled = 0;
  #draft = "";
  #isSubmitting = false;

  constructor(runner: Runner, services: Engine) {
    this.#runner = runner;
    const submit = () => (void this.#submit(), true);
    this.#view = new EditorView({
      parent: byId("prompt"),
      extensions: [
        Prec.highest(keymap.of([{ key: "Enter", run: submit, shift: insertNewline }])),
        assistance(services, "untitled:prompt", () => `${runner.statements}\n`),
        keymap.of([
          { key: "ArrowUp", run: () => this.#recall(-1) },
          { key: "ArrowDown", run: () => this.#recall(1) },
          ...standardKeymap,
          ...historyKeymap,
        ]),
        history(),
        highlighting,
        placeholder("Ask more of this model, or type :help"),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "Prompt" }),
      ],
    });
  }

  #set(text: string): void {
    const changes = { from: 0, to: this.#view.state.doc.length, insert: text };
    this.#view.dispatch({ changes, selection: { anchor: text.length } });
  }

  #recall(step: number): boolean {
    const { doc, selection } = this.#view.state;
    const position = this.#recalled + step;
    const isAtEdge = doc.lineAt(selection.main.head).number === (step < 0 ? 1 : doc.lines);
    if (!isAtEdge || position < 0 || position > this.#earlier.length) return false;
    if (this.#recalled === this.#earlier.length) this.#draft = doc.toString();
    this.#recalled = position;
    this.#set(this.#earlier[position] ?? this.#draft);
    return true;
  }

  async #submit(): Promise<void> {
    const text = this.#view.state.doc.toString();
    if (text.trim() === "" || this.#isSubmitting) return;
    this.#isSubmitting = true;
    this.#set("");
    await this.#runner.catchUp();
    const exchange = make("div", { className: "exchange" }, make("pre", { className: "echo" }, text));
    const show = (entry: Entry) => {
      exchange.append(cardOf(entry));
      exchange.scrollIntoView({ block: "nearest" });
    };
    byId("transcript").append(exchange);
    exchange.scrollIntoView({ block: "nearest" });
    const topic = /^\s*:help\b(.*)/.exec(text)?.[1]?.trim();
    if (topic === "") show({ kind: "note", text: help });
    else if (topic !== undefined) await openReference(topic);
    const status = topic === undefined ? await this.#runner.enter(text, show) : "ok";
    this.#isSubmitting = false;
    if (status === "incomplete") {
      exchange.remove();
      this.#set(`${text}\n${this.#view.state.doc.toString()}`);
    } else {
      if (this.#earlier.at(-1) !== text) this.#earlier.push(text);
      this.#recalled = this.#earlier.length;
    }
  }
}
