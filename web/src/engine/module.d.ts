// What Emscripten makes of the C interface. A pointer or a size is a bigint.
declare module "#bmod" {
  export interface FileSystem {
    chdir(path: string): void;
    mkdirTree(path: string): void;
    readdir(path: string): string[];
    lstat(path: string): { mode: number; ino: number };
    isDir(mode: number): boolean;
    readFile(path: string): Uint8Array<ArrayBuffer>;
    writeFile(path: string, bytes: Uint8Array, options?: { canOwn: boolean }): void;
    unlink(path: string): void;
  }

  export interface Bmod {
    FS: FileSystem;
    HEAPU8: Uint8Array;
    UTF8ToString(address: number): string;
    stringToNewUTF8(text: string): number;
    onAnswer: () => void;
    onProgress: (task: string, done: number) => void;

    _free(address: number): void;
    _bmod_open(): bigint;
    _bmod_close(session: bigint): void;
    _bmod_set(session: bigint, option: bigint, value: bigint): number;
    _bmod_run(session: bigint, text: bigint, file: bigint): number;
    _bmod_enter(session: bigint, text: bigint, file: bigint): number;
    _bmod_finish(session: bigint): number;
    _bmod_result_json(session: bigint): bigint;
    _bmod_page_connect(session: bigint): void;
    _bmod_page_entries(session: bigint, first: bigint): bigint;
    _bmod_page_style(): bigint;
    _bmod_page_command(session: bigint, command: bigint): number;
    _bmod_page_preview(session: bigint, file: bigint): bigint;
    _bmod_page_serve(message: bigint): bigint;
  }

  export default function create(options: {
    instantiateWasm(imports: WebAssembly.Imports, receive: (instance: WebAssembly.Instance) => void): void;
  }): Promise<Bmod>;
}
