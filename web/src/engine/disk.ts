// The files that a script sees. They are in the worker's memory.
import type { FileSystem } from "#bmod";
import type { DataFile, WrittenFile } from "./protocol.ts";

export const workFolder = "/work";
/** For the report and the draws. */
export const ownFolder = "/.bmod";
const notOfScripts = ["/dev", "/proc", ownFolder];

export class Disk {
  readonly #fs: FileSystem;
  #inputs: (DataFile & { bytes: Uint8Array })[] = [];
  /** bmod replaces a file by renaming another, so an input that has its first inode is unchanged. */
  #inputInodes = new Set<number>();

  constructor(fs: FileSystem) {
    this.#fs = fs;
    fs.mkdirTree(workFolder);
    fs.mkdirTree(ownFolder);
    fs.chdir(workFolder);
  }

  /** True if they differ from those before. What scripts have written stays. */
  async mount(files: DataFile[]): Promise<boolean> {
    if (files.length === this.#inputs.length && files.every((file, k) => file.id === this.#inputs[k]?.id)) return false;
    const bytesOf = async ({ id, blob }: DataFile) =>
      this.#inputs.find((input) => input.id === id)?.bytes ?? new Uint8Array(await blob.arrayBuffer());
    this.#inputs = await Promise.all(files.map(async (file) => ({ ...file, bytes: await bytesOf(file) })));
    for (const path of this.#filesUnder(workFolder)) if (this.#isInput(path)) this.#fs.unlink(path);
    this.#writeInputs();
    return true;
  }

  /** Leaves only the inputs, so that no run depends on the one before. */
  reset(): void {
    for (const path of this.#filesUnder("")) this.#fs.unlink(path);
    this.#writeInputs();
  }

  written(): WrittenFile[] {
    return this.#filesUnder("")
      .filter((path) => !this.#isInput(path))
      .map((path) => this.#read(path));
  }

  /** Removes what is in `ownFolder`, and gives it. */
  takeOwn(): WrittenFile[] {
    return this.#filesUnder(ownFolder).map((path) => {
      const file = this.#read(path);
      this.#fs.unlink(path);
      return file;
    });
  }

  #read(path: string): WrittenFile {
    return { name: path.slice(path.lastIndexOf("/") + 1), bytes: this.#fs.readFile(path) };
  }

  #isInput(path: string): boolean {
    return this.#inputInodes.has(this.#fs.lstat(path).ino);
  }

  #writeInputs(): void {
    this.#inputInodes.clear();
    for (const { name, bytes } of this.#inputs) {
      const path = `${workFolder}/${name}`;
      this.#fs.mkdirTree(path.slice(0, path.lastIndexOf("/")));
      this.#fs.writeFile(path, bytes, { canOwn: true });
      this.#inputInodes.add(this.#fs.lstat(path).ino);
    }
  }

  #filesUnder(folder: string): string[] {
    return this.#fs.readdir(`${folder}/`).flatMap((name) => {
      const path = `${folder}/${name}`;
      if (name === "." || name === ".." || notOfScripts.includes(path)) return [];
      return this.#fs.isDir(this.#fs.lstat(path).mode) ? this.#filesUnder(path) : [path];
    });
  }
}
