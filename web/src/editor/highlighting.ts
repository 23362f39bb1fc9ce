// Colours, by the same TextMate grammar that other editors use.
import { type Range, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, type EditorView, ViewPlugin, type ViewUpdate } from "@codemirror/view";
import grammar from "../../../editors/vscode/bmod.tmLanguage.json" with { type: "json" };

interface Pattern {
  match: string;
  name?: string;
  captures?: Record<string, { name: string } | undefined>;
}

const mostColumns = 5000;

/** "support.function.question.bmod" gives the classes "is-support is-function is-question". */
function markOf(scope: string): Decoration {
  return Decoration.mark({ class: scope.replace(".bmod", "").replace(/(^|\.)/g, " is-").trim() });
}

const rules = (grammar.patterns as Pattern[]).map(({ match, name, captures }) => ({
  expression: new RegExp(match, "yd"),
  marks: Object.entries(captures ?? { 0: { name } }).flatMap(([group, scope]) =>
    scope?.name ? [{ group: Number(group), mark: markOf(scope.name) }] : [],
  ),
}));

function marksOfLine(text: string, start: number): Range<Decoration>[] {
  const found: Range<Decoration>[] = [];
  const word = /[\p{L}\p{N}_]+|[^]/uy;
  for (let column = 0; column < Math.min(text.length, mostColumns); ) {
    const matchOf = (expression: RegExp) => ((expression.lastIndex = column), expression.exec(text));
    const rule = rules.find(({ expression }) => matchOf(expression));
    const match = matchOf(rule?.expression ?? word);
    for (const { group, mark } of rule?.marks ?? []) {
      const span = match?.indices?.[group];
      if (span && span[1] > span[0]) found.push(mark.range(start + span[0], start + span[1]));
    }
    column += Math.max(1, match?.[0].length ?? 1);
  }
  return found;
}

function marksBetween(doc: Text, from: number, to: number): DecorationSet {
  const found = [];
  for (let number = doc.lineAt(from).number; number <= doc.lineAt(to).number; ++number) {
    found.push(...marksOfLine(doc.line(number).text, doc.line(number).from));
  }
  return Decoration.set(found);
}

export const highlighting = ViewPlugin.define(
  (view: EditorView) => ({
    marks: marksBetween(view.state.doc, view.viewport.from, view.viewport.to),
    update({ docChanged, viewportChanged }: ViewUpdate) {
      if (docChanged || viewportChanged) this.marks = marksBetween(view.state.doc, view.viewport.from, view.viewport.to);
    },
  }),
  { decorations: ({ marks }) => marks },
);
