// The editor of the script.
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { lintKeymap } from "@codemirror/lint";
import { EditorState, type Extension, Transaction } from "@codemirror/state";
import { EditorView, highlightActiveLineGutter, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import type { Engine } from "../engine/engine.ts";
import { byId } from "../view/dom.ts";
import { Sliders } from "../view/sliders.ts";
import { assistance, errorsAsTyped, filesChanged } from "./assistance.ts";
import { dragEvent, dragging } from "./dragging.ts";
import { highlighting } from "./highlighting.ts";

export type Cause = "keys" | "drag" | "another tab";

const uri = "untitled:script";

export class Editor {
  readonly #view = new EditorView({ parent: byId("editor") });
  readonly #sliders = new Sliders();
  readonly #extensions: Extension;

  constructor(services: Engine, onChange: (text: string, cause: Cause) => void) {
    this.#extensions = [
      lineNumbers(),
      highlightActiveLineGutter(),
      highlightSpecialChars(),
      history(),
      dragging,
      highlighting,
      assistance(services, uri),
      errorsAsTyped(services, uri),
      // Tab is left to move the focus, and Mod-Enter to run.
      keymap.of([...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"), ...historyKeymap, ...lintKeymap]),
      EditorState.languageData.of(() => [{ commentTokens: { line: "#" } }]),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Script" }),
      // A dropped file is the page's to take, and is not pasted.
      EditorView.domEventHandlers({ drop: (event) => (event.dataTransfer?.files.length ?? 0) > 0 }),
      EditorView.updateListener.of(({ docChanged, state, transactions: [change] }) => {
        if (!docChanged || !change) return;
        this.#sliders.follow(this.#view);
        const isRemote = change.annotation(Transaction.remote);
        onChange(state.doc.toString(), isRemote ? "another tab" : change.isUserEvent(dragEvent) ? "drag" : "keys");
      }),
    ];
  }

  /** With a history of its own, so that no undo brings back another script. */
  open(text: string): void {
    this.#view.setState(EditorState.create({ doc: text, extensions: this.#extensions }));
    this.#sliders.follow(this.#view);
  }

  followAnotherTab(text: string): void {
    if (text === this.#view.state.doc.toString()) return;
    const changes = { from: 0, to: this.#view.state.doc.length, insert: text };
    this.#view.dispatch({ changes, annotations: Transaction.remote.of(true) });
  }

  /** Below the comments at the top. */
  addFirstStatement(statement: string): void {
    const from = /^(?:#.*\n)*/.exec(this.#view.state.doc.toString())?.[0].length ?? 0;
    const selection = { anchor: from + statement.length };
    this.#view.dispatch({ changes: { from, insert: `${statement}\n` }, selection, scrollIntoView: true });
    this.#view.focus();
  }

  checkAgain(): void {
    this.#view.dispatch({ effects: filesChanged.of(null) });
  }

  goTo(line: number): void {
    const { doc } = this.#view.state;
    this.#view.dispatch({ selection: { anchor: doc.line(Math.min(line, doc.lines)).to }, scrollIntoView: true });
    this.#view.focus();
  }
}
