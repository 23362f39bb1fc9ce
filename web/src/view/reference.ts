// The manual, in a panel over the answers. The build has turned its pages into HTML.
import { button, byId, make, notify } from "./dom.ts";

export interface ManualPage {
  id: string;
  title: string;
  html: string;
}

const panel = () => byId("reference") as HTMLDialogElement;
const search = () => byId("reference-search") as HTMLInputElement;
let pages: (ManualPage & { content: HTMLElement; tab: HTMLElement })[] = [];

function showContent(shown: string | undefined, ...content: (Node | string)[]): void {
  for (const { id, tab } of pages) tab.ariaCurrent = id === shown ? "page" : null;
  byId("reference-page").replaceChildren(...content);
  byId("reference-page").scrollTop = 0;
}

/** A place is `PAGE` or `PAGE/HEADING`. */
function goTo(place: string): void {
  const page = pages.find(({ id }) => id === place.split("/")[0]);
  if (!page) return;
  search().value = "";
  showContent(page.id, page.content);
  document.getElementById(place)?.scrollIntoView();
}

/** The rows of the manual's tables that have the words, with those that begin with them first. */
function find(words: string): void {
  const wanted = words.trim().toLowerCase();
  if (wanted === "" || pages.some(({ id }) => id === wanted)) return goTo(wanted || "distributions");
  const textOf = (row: Element) => row.textContent.trim().toLowerCase();
  const rank = (row: Element) => (textOf(row).startsWith(`${wanted}(`) ? 0 : textOf(row).startsWith(wanted) ? 1 : 2);
  const found = pages
    .flatMap(({ content }) => [...content.querySelectorAll("tbody tr")])
    .filter((row) => textOf(row).includes(wanted))
    .sort((one, other) => rank(one) - rank(other))
    .map((row) => row.cloneNode(true));
  const table = make("table", { className: "entries" }, make("tbody", {}, ...found));
  showContent(undefined, found.length > 0 ? table : make("p", {}, `No entry has “${words}”.`));
}

async function load(): Promise<void> {
  pages = ((await (await fetch("manual.json")).json()) as ManualPage[]).map((page) => ({
    ...page,
    content: make("div", { innerHTML: page.html, className: page.id }),
    tab: button(page.title, () => goTo(page.id), { className: "quiet" }),
  }));
  byId("reference-tabs").replaceChildren(...pages.map(({ tab }) => tab));
  byId("reference-close").onclick = () => panel().close();
  search().oninput = () => find(search().value);
  panel().onkeydown = ({ key }) => (key === "Escape" ? panel().close() : undefined);
  byId("reference-page").onclick = (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    if (!link) return;
    event.preventDefault();
    goTo(decodeURIComponent(link.hash.slice(1)));
  };
  goTo("distributions");
}

export async function openReference(topic?: string): Promise<void> {
  try {
    if (pages.length === 0) await load();
  } catch {
    return notify("The reference could not be fetched.");
  }
  panel().show();
  if (topic !== undefined) find((search().value = topic));
}

export async function toggleReference(): Promise<void> {
  if (panel().open) panel().close();
  else await openReference();
}
