// Light or dark: the system's choice, unless the button has made another.
import { byId } from "./dom.ts";

const key = "bmod.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (system.matches ? "dark" : "light");

function chosenTheme(): string | null {
  try {
    return localStorage.getItem(key);
  } catch {
    return null; // storage is forbidden
  }
}

export function setUpTheme(): void {
  const page = document.documentElement.dataset;
  const apply = () => (page.theme = chosenTheme() ?? systemTheme());
  system.onchange = apply;
  apply();
  byId("theme").onclick = () => {
    page.theme = page.theme === "dark" ? "light" : "dark";
    if (page.theme === systemTheme()) localStorage.removeItem(key);
    else localStorage.setItem(key, page.theme);
  };
}
