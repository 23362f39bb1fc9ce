// The user's data files, in IndexedDB, and the same in every tab.
import { createStore, del, set, values } from "idb-keyval";
import type { DataFile } from "../engine/protocol.ts";

export class DataFiles {
  onChange?: () => void;
  onCannotKeep?: () => void;
  readonly #store = createStore("bmod", "files");
  readonly #tabs = new BroadcastChannel("bmod.files");
  #files = new Map<string, DataFile>();

  constructor() {
    this.#tabs.onmessage = ({ data: { name, file } }: MessageEvent<{ name: string; file?: DataFile }>) =>
      this.#put(name, file);
  }

  get all(): DataFile[] {
    return [...this.#files.values()];
  }

  async load(): Promise<void> {
    try {
      this.#files = new Map((await values<DataFile>(this.#store)).map((file) => [file.name, file]));
    } catch {
      // Where storage is forbidden there are none.
    }
  }

  /** It takes the place of a file of the same name. The bytes are copied, since a File is only a handle. */
  async add(given: File): Promise<DataFile> {
    const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
    const file = { name: given.name.normalize(), id, blob: new Blob([await given.arrayBuffer()]) };
    await this.#change(file.name, file);
    return file;
  }

  remove(name: string): Promise<void> {
    return this.#change(name, undefined);
  }

  async #change(name: string, file: DataFile | undefined): Promise<void> {
    try {
      await (file ? set(name, file, this.#store) : del(name, this.#store));
    } catch {
      this.onCannotKeep?.();
    }
    this.#put(name, file);
    this.#tabs.postMessage({ name, file });
  }

  #put(name: string, file: DataFile | undefined): void {
    if (file) this.#files.set(name, file);
    else this.#files.delete(name);
    this.onChange?.();
  }
}
