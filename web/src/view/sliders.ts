// A slider for each single `data` number: dragging for keys and fingers.
import type { EditorView } from "@codemirror/view";
import { scaleOf, valueOf } from "../editor/data-numbers.ts";
import { numbersField, replaceNumber } from "../editor/dragging.ts";
import { byId, make } from "./dom.ts";

const mostSliders = 8;

function singleNumbers(view: EditorView) {
  return view.state.field(numbersField).filter(({ isAlone }) => isAlone).slice(0, mostSliders);
}

class Slider {
  readonly #name = make("span");
  readonly #input = make("input", { type: "range" });
  readonly #shown = make("span", { ariaHidden: "true" });
  readonly element = make("label", {}, this.#name, this.#input, this.#shown);
  #text = "";
  #scale = scaleOf("1");

  constructor(view: EditorView, position: number) {
    this.#input.oninput = () => {
      const number = singleNumbers(view)[position];
      this.#text = this.#scale.write(this.#input.valueAsNumber);
      if (number) replaceNumber(view, number, this.#text);
    };
  }

  /** The range changes only with a number that the slider did not write. */
  show(name: string, text: string): void {
    if (text !== this.#text || name !== this.#name.textContent) {
      const { least, most, step } = (this.#scale = scaleOf(text));
      Object.assign(this.#input, { min: least, max: most, step, value: valueOf(text) });
    }
    this.#name.textContent = name;
    this.#text = this.#shown.textContent = text;
  }
}

export class Sliders {
  readonly #sliders: Slider[] = [];

  follow(view: EditorView): void {
    const numbers = singleNumbers(view);
    for (const { element } of this.#sliders.splice(numbers.length)) element.remove();
    numbers.forEach(({ name, text }, position) => {
      const slider = (this.#sliders[position] ??= new Slider(view, position));
      if (!slider.element.isConnected) byId("sliders").append(slider.element);
      slider.show(name, text);
    });
  }
}
