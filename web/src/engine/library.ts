// The C interface, with texts in the place of pointers.
import create, { type Bmod } from "#bmod";
import type { Column, Entry, News } from "./protocol.ts";

export const Status = { ok: 0, error: 1, misuse: 2, interrupted: 3, incomplete: 4 } as const;

export function instantiate(compiled: WebAssembly.Module): Promise<Bmod> {
  return create({
    instantiateWasm(imports, receive) {
      receive(new WebAssembly.Instance(compiled, imports));
    },
  });
}

function allocated(pointer: number): number {
  if (pointer === 0) throw new Error("out of memory");
  return pointer;
}

function withText<T>(bmod: Bmod, text: string, use: (pointer: number) => T): T {
  // C would take a NUL for the end, and run half a script in silence.
  const address = bmod.stringToNewUTF8(text.replaceAll("\0", "\u2400"));
  const result = use(allocated(address));
  bmod._free(address);
  return result;
}

function takeJson(bmod: Bmod, pointer: number): unknown {
  const text = bmod.UTF8ToString(allocated(pointer));
  bmod._free(pointer);
  return JSON.parse(text);
}

export function answerStyle(bmod: Bmod): string {
  return bmod.UTF8ToString(bmod._bmod_page_style());
}

export function tellLanguageServer(bmod: Bmod, message: object): unknown {
  const text = JSON.stringify({ jsonrpc: "2.0", ...message });
  return takeJson(bmod, withText(bmod, text, (pointer) => bmod._bmod_page_serve(pointer)));
}

export class Session {
  readonly #bmod: Bmod;
  readonly #handle: number;
  readonly #tell?: (news: News) => void;
  #entriesTold = 0;

  /** `tell` hears of progress, and of each entry as soon as there is one. */
  constructor(bmod: Bmod, tell?: (news: News) => void) {
    this.#bmod = bmod;
    this.#handle = allocated(bmod._bmod_open());
    this.#tell = tell;
    if (tell) bmod._bmod_page_connect(this.#handle);
  }

  close(): void {
    this.#bmod._bmod_close(this.#handle);
  }

  set(option: string, value: string): number {
    return this.#call(() => this.#withTexts(option, value, (...texts) => this.#bmod._bmod_set(this.#handle, ...texts)));
  }

  run(text: string, file: string): number {
    return this.#call(() => this.#withTexts(text, file, (...texts) => this.#bmod._bmod_run(this.#handle, ...texts)));
  }

  enter(text: string): number {
    return this.#call(() =>
      text.trimStart().startsWith(":")
        ? withText(this.#bmod, text.trim(), (command) => this.#bmod._bmod_page_command(this.#handle, command))
        : this.#withTexts(text, "<input>", (...texts) => this.#bmod._bmod_enter(this.#handle, ...texts)),
    );
  }

  /** Writes the report or the draws that `set` asked for. It adds to the last result. */
  finish(): number {
    return this.#call(() => this.#bmod._bmod_finish(this.#handle), this.#entriesTold);
  }

  preview(file: string): Column[] {
    let columns: Column[] = [];
    this.#call(() => {
      const json = withText(this.#bmod, file, (name) => this.#bmod._bmod_page_preview(this.#handle, name));
      columns = takeJson(this.#bmod, json) as Column[];
      return Status.ok;
    });
    return columns;
  }

  /** The last result, as `bmod run --json` prints it. */
  json(): string {
    return this.#bmod.UTF8ToString(allocated(this.#bmod._bmod_result_json(this.#handle)));
  }

  #withTexts(first: string, second: string, use: (first: number, second: number) => number): number {
    return withText(this.#bmod, first, (one) => withText(this.#bmod, second, (two) => use(one, two)));
  }

  #call(work: () => number, entriesKept = 0): number {
    this.#entriesTold = entriesKept;
    this.#bmod.onAnswer = () => this.#tellEntries();
    this.#bmod.onProgress = (task, done) => this.#tell?.({ task, done });
    const status = work();
    if (status !== Status.incomplete) this.#tellEntries();
    return status;
  }

  #tellEntries(): void {
    if (!this.#tell) return;
    const json = this.#bmod._bmod_page_entries(this.#handle, this.#entriesTold);
    const entries = takeJson(this.#bmod, json) as Entry[];
    this.#entriesTold += entries.length;
    if (entries.length > 0) this.#tell({ entries });
  }
}
