// The user's scripts, in localStorage: it is written at once, so no key is lost to a reload.
// An example or a link is only this tab's draft, and becomes a new script of the user's at its first edit.
import type { Script } from "../engine/protocol.ts";

interface Stored extends Script {
  isSlow?: boolean;
  /** A draft has none. */
  key?: string;
  editedAt?: number;
}

const prefix = "bmod.script.";
const tabKey = "bmod.tab";

/** A browser may forbid storage, and then it throws at a touch. */
function read(storage: () => Storage, key: string): Stored | undefined {
  try {
    const found = JSON.parse(storage().getItem(key) ?? "null") as Partial<Stored> | null;
    return typeof found?.name === "string" && typeof found.text === "string" ? (found as Stored) : undefined;
  } catch {
    return undefined;
  }
}

export class Scripts {
  onCannotKeep?: () => void;
  onEditedElsewhere?: (script: Script) => void;
  #open: Stored;

  constructor(welcome: Script) {
    const own = read(() => sessionStorage, tabKey);
    this.#open = (own?.key ? read(() => localStorage, own.key) : own) ?? this.all()[0] ?? { ...welcome };
    this.#keepInTab();
    addEventListener("storage", ({ key }) => {
      if (key === null || key !== this.#open.key) return;
      this.#open = read(() => localStorage, key) ?? { ...this.#open, key: undefined };
      this.#keepInTab();
      this.onEditedElsewhere?.(this.script());
    });
  }

  /** The last edited comes first. */
  all(): Stored[] {
    try {
      return Object.keys(localStorage)
        .filter((key) => key.startsWith(prefix))
        .flatMap((key) => read(() => localStorage, key) ?? [])
        .sort((one, other) => (other.editedAt ?? 0) - (one.editedAt ?? 0));
    } catch {
      return [];
    }
  }

  script(): Script {
    return { name: `${this.#open.name}.bmod`, text: this.#open.text };
  }

  get name(): string {
    return this.#open.name;
  }

  /** It is kept, so that a reload does not begin a long run again. */
  get isSlow(): boolean {
    return this.#open.isSlow ?? false;
  }

  set isSlow(isSlow: boolean) {
    if (isSlow === this.isSlow) return;
    this.#open.isSlow = isSlow;
    this.#keep();
  }

  open(script: Stored): void {
    this.#open = { ...script, name: plainName(script.name) };
    this.#keepInTab();
  }

  edit(change: Partial<Script>): void {
    const isNamed = change.name !== undefined || !this.#open.key;
    this.#open.key ??= prefix + crypto.getRandomValues(new Uint32Array(2)).join("-");
    Object.assign(this.#open, change, { editedAt: Date.now() });
    if (isNamed) this.#open.name = this.#unusedName(plainName(this.#open.name));
    this.#keep();
  }

  /** The open script stays in sight, as a draft. */
  remove({ key }: Stored): void {
    if (key) localStorage.removeItem(key);
    if (key === this.#open.key) this.open({ ...this.#open, key: undefined });
  }

  #unusedName(wanted: string): string {
    const taken = new Set(this.all().flatMap(({ key, name }) => (key === this.#open.key ? [] : [name])));
    let name = wanted;
    for (let number = 2; taken.has(name); ++number) name = `${wanted} ${String(number)}`;
    return name;
  }

  #keep(): void {
    try {
      if (this.#open.key) localStorage.setItem(this.#open.key, JSON.stringify(this.#open));
    } catch {
      this.onCannotKeep?.();
    }
    this.#keepInTab();
  }

  #keepInTab(): void {
    try {
      sessionStorage.setItem(tabKey, JSON.stringify(this.#open.key ? { ...this.#open, text: "" } : this.#open));
    } catch {
      // A reload will open the last edited script instead.
    }
  }
}

/** One that can be a file's, in the working folder. */
function plainName(name: string): string {
  return name.replace(/\.bmod$/i, "").replace(/[/\\\p{C}]/gu, "_").trim().slice(0, 60) || "script";
}
