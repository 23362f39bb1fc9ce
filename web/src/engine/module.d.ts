// What Emscripten makes of the C interface.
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
    _bmod_open(): number;
    _bmod_close(session: number): void;
    _bmod_set(session: number, option: number, value: number): number;
    _bmod_run(session: number, text: number, file: number): number;
    _bmod_enter(session: number, text: number, file: number): number;
    _bmod_finish(session: number): number;
    _bmod_result_json(session: number): number;
    _bmod_page_connect(session: number): void;
    _bmod_page_entries(session: number, first: number): number;
    _bmod_page_style(): number;
    _bmod_page_command(session: number, command: number): number;
    _bmod_page_preview(session: number, file: number): number;
    _bmod_page_serve(message: number): number;
  }

  export default function create(options: {
    instantiateWasm(imports: WebAssembly.Imports, receive: (instance: WebAssembly.Instance) => void): void;
  }): Promise<Bmod>;
}
