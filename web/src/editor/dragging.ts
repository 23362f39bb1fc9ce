// A `data` number follows the pointer when it is dragged sideways.
import { StateField } from "@codemirror/state";
import { Decoration, EditorView } from "@codemirror/view";
import { type DataNumber, dataNumbers, scaleOf, valueOf } from "./data-numbers.ts";

export const dragEvent = "input.drag";
const pixelsOfReach = 300;
const pixelsOfClick = 4;

const draggable = Decoration.mark({ class: "draggable" });

export const numbersField = StateField.define<DataNumber[]>({
  create: (state) => dataNumbers(state.doc.toString()),
  update: (numbers, change) => (change.docChanged ? dataNumbers(change.newDoc.toString()) : numbers),
  provide: (field) =>
    EditorView.decorations.from(field, (numbers) =>
      Decoration.set(numbers.map(({ from, text }) => draggable.range(from, from + text.length))),
    ),
});

export function replaceNumber(view: EditorView, { from, text }: DataNumber, insert: string): void {
  if (insert !== text) view.dispatch({ changes: { from, to: from + text.length, insert }, userEvent: dragEvent });
}

function drag(view: EditorView, position: number, down: MouseEvent): void {
  const first = view.state.field(numbersField)[position]?.text ?? "";
  const start = valueOf(first);
  const scale = scaleOf(first);
  const perPixel = Math.max(scale.most, -scale.least) / pixelsOfReach;
  const listening = new AbortController();
  let hasMoved = false;
  const move = ({ clientX }: MouseEvent) => {
    hasMoved ||= Math.abs(clientX - down.clientX) > pixelsOfClick;
    const value = start + (clientX - down.clientX) * Math.max(perPixel, scale.step / 12);
    const number = view.state.field(numbersField)[position];
    if (hasMoved && number) replaceNumber(view, number, scale.write(value * start < 0 ? 0 : value));
  };
  const release = () => {
    listening.abort();
    document.body.classList.remove("dragging");
    if (!hasMoved) view.dispatch({ selection: { anchor: view.posAtCoords({ x: down.clientX, y: down.clientY }, false) } });
    view.focus();
  };
  document.body.classList.add("dragging");
  addEventListener("mousemove", move, listening);
  addEventListener("mouseup", release, listening);
}

export const dragging = [
  numbersField,
  EditorView.domEventHandlers({
    mousedown(event, view) {
      const target = event.target instanceof Element ? event.target.closest(".draggable") : null;
      if (!target || event.button !== 0 || event.detail > 1 || event.shiftKey) return false;
      const offset = view.posAtDOM(target);
      const position = view.state.field(numbersField).findIndex(({ from, text }) => offset < from + text.length);
      if (position >= 0) drag(view, position, event);
      return position >= 0;
    },
  }),
];
