// The menus of the top bar. Each is a <details>, which is filled as it opens.
import { byId, make } from "./dom.ts";

export function item(label: string, note: string, act: () => unknown): HTMLButtonElement {
  return make("button", { type: "button", onclick: () => void act() }, make("span", {}, label), make("small", {}, note));
}

export function menu(id: string, items: () => HTMLElement[]): void {
  const details = byId(id) as HTMLDetailsElement;
  const summary = details.querySelector("summary");
  const list = details.appendChild(make("div", { className: "items" }));
  const close = () => {
    if (list.contains(document.activeElement)) summary?.focus();
    details.open = false;
  };
  summary?.addEventListener("click", () => list.replaceChildren(...items()));
  list.onclick = close;
  details.onkeydown = (event) => {
    if (event.key === "Escape") close();
    if (!details.open || (event.key !== "ArrowDown" && event.key !== "ArrowUp")) return;
    event.preventDefault();
    const buttons = [...list.querySelectorAll("button")];
    const position = buttons.findIndex((one) => one === document.activeElement);
    buttons.at(event.key === "ArrowDown" ? (position + 1) % buttons.length : Math.max(position, 0) - 1)?.focus();
  };
  for (const type of ["pointerdown", "focusin"]) {
    addEventListener(type, ({ target }) => {
      if (target instanceof Node && !details.contains(target)) details.open = false;
    });
  }
}
