// Making and finding elements. Strings given as children are always text.

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function button(label: string, act: () => unknown, properties: Partial<HTMLButtonElement> = {}) {
  return make("button", { type: "button", onclick: () => void act(), ...properties }, label);
}

export function byId(id: string): HTMLElement {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** A message at the top of the page, in the place of the last one. It stays until it is dismissed. */
export function notify(...content: (Node | string)[]): void {
  const notice = byId("notice");
  const dismiss = button("×", () => notice.replaceChildren(), { ariaLabel: "Dismiss", className: "quiet" });
  notice.replaceChildren(make("p", {}, ...content), dismiss);
}
