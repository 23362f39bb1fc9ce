// Completion, help and errors in CodeMirror, from the language server.
import { acceptCompletion, autocompletion, type CompletionContext, type CompletionResult, moveCompletionSelection } from "@codemirror/autocomplete";
import { type Diagnostic, linter } from "@codemirror/lint";
import { type Extension, StateEffect, type Text } from "@codemirror/state";
import { activateHover, closeHoverTooltips, type EditorView, hoverTooltip, keymap, type Tooltip } from "@codemirror/view";
import type { Engine } from "../engine/engine.ts";
import { make } from "../view/dom.ts";

interface Position {
  line: number;
  character: number;
}
interface Span {
  start: Position;
  end: Position;
}
interface CompletionItem {
  label: string;
  textEdit: { range: Span };
  detail?: string;
  documentation?: string;
}

/** To be dispatched when a file that the script may read has changed. */
export const filesChanged = StateEffect.define();

function offsetOf(doc: Text, { line, character }: Position): number {
  if (line >= doc.lines) return doc.length;
  const { from, to } = doc.line(Math.max(0, line) + 1);
  return Math.min(from + character, to);
}

/** Text between backquotes is code. */
function prose(text: string): HTMLElement {
  return make("p", {}, ...text.split("`").map((part, k) => (k % 2 === 1 ? make("code", {}, part) : part)));
}

/** `before` gives whole lines that the server is to see above the editor's own. */
export function assistance(services: Engine, uri: string, before = () => ""): Extension {
  async function ask(method: string, doc: Text, offset: number, context?: object) {
    const above = before();
    const linesAbove = above.split("\n").length - 1;
    const line = doc.lineAt(offset);
    const params = { position: { line: linesAbove + line.number - 1, character: offset - line.from }, context };
    const reply = await services.call("serve", [uri, above + doc.toString(), { method, params }]).catch(() => null);
    return { reply, offsetAt: (at: Position) => offsetOf(doc, { ...at, line: at.line - linesAbove }) };
  }

  async function complete(context: CompletionContext): Promise<CompletionResult | null> {
    const trigger = context.explicit ? undefined : context.matchBefore(/[."/]/)?.text;
    if (!context.explicit && !trigger && !context.matchBefore(/[\p{L}_][\p{L}\p{N}_]*$/u)) return null;
    const { reply, offsetAt } = await ask("textDocument/completion", context.state.doc, context.pos, {
      triggerCharacter: trigger,
    });
    const items = (reply ?? []) as CompletionItem[];
    if (!items[0]) return null;
    const options = items.map(({ label, detail, documentation }, k) => ({
      label,
      detail: detail?.startsWith(`${label}(`) ? detail.slice(label.length) : detail,
      info: documentation ? () => prose(documentation) : undefined,
      sortText: String(k).padStart(5, "0"),
    }));
    return { from: offsetAt(items[0].textEdit.range.start), options };
  }

  async function explain(doc: Text, offset: number): Promise<Tooltip | null> {
    const { reply, offsetAt } = await ask("textDocument/hover", doc, offset);
    if (!reply) return null;
    const { contents, range } = reply as { contents: { value: string }; range: Span };
    const [code = "", ...paragraphs] = contents.value.split("\n\n");
    const dom = make("div", { className: "help" }, make("pre", {}, code), ...paragraphs.map(prose));
    return { pos: offsetAt(range.start), end: offsetAt(range.end), create: () => ({ dom }) };
  }

  // CodeMirror drops a promised tooltip at any update and asks again at the mouse, so a key's help is fetched first.
  let fetched: Tooltip | null = null;
  async function explainAtCursor(view: EditorView): Promise<void> {
    const { doc, selection } = view.state;
    fetched = await explain(doc, selection.main.head);
    if (view.state.doc === doc) activateHover(view, selection.main.head, 1);
    fetched = null;
  }

  return [
    // Enter ends a line, as in any script, unless a suggestion has been chosen with the arrows.
    autocompletion({ override: [complete], icons: false, selectOnOpen: false }),
    hoverTooltip((view, offset) => fetched ?? explain(view.state.doc, offset), { hideOnChange: true }),
    keymap.of([
      { key: "Tab", run: (view) => acceptCompletion(view) || (moveCompletionSelection(true)(view) && acceptCompletion(view)) },
      { key: "F1", run: (view) => (void explainAtCursor(view), true) },
      { key: "Escape", run: (view) => (view.dispatch({ effects: closeHoverTooltips }), false) },
    ]),
  ];
}

export function errorsAsTyped(services: Engine, uri: string): Extension {
  async function check(doc: Text): Promise<Diagnostic[]> {
    const reply = await services.call("serve", [uri, doc.toString()]).catch(() => null);
    return ((reply ?? []) as { range: Span; severity: number; message: string }[]).map(({ range, severity, message }) => ({
      from: offsetOf(doc, range.start),
      to: offsetOf(doc, range.end),
      severity: severity === 1 ? "error" : severity === 2 ? "warning" : "info",
      message,
      renderMessage: () => make("div", { className: "help" }, ...message.split("\n").map(prose)),
    }));
  }
  return linter((view) => check(view.state.doc), {
    delay: 300,
    needsRefresh: ({ transactions }) => transactions.some(({ effects }) => effects.some((one) => one.is(filesChanged))),
  });
}
