// What passes between the page and a worker.

export type Entry = { file?: string; line?: number } & (
  | { kind: "answer"; name: string; reliable: boolean; html: string }
  | { kind: "error" | "warning" | "note"; text: string }
);

/** A file that scripts can read. Its `id` changes with its contents. */
export interface DataFile {
  name: string;
  id: string;
  blob: Blob;
}

export interface WrittenFile {
  name: string;
  bytes: Uint8Array<ArrayBuffer>;
}

export interface Column {
  name: string;
  kind: string;
  first: (string | null)[];
  size?: number;
  missing?: number;
  fault?: string;
}

export interface Outcome {
  status: "ok" | "failed" | "incomplete";
  /** All that the session has written. */
  written: WrittenFile[];
  seconds: number;
}

export interface Script {
  name: string;
  text: string;
}

export interface Calls {
  /** Starts a new session. */
  run: (script: Script) => Outcome & { report?: WrittenFile };
  enter: (text: string) => Outcome;
  draws: () => WrittenFile[];
  preview: (name: string) => Column[];
  /** The language server's reply to a request about this text, or with no request its diagnostics. */
  serve: (uri: string, text: string, request?: { method: string; params: object }) => unknown;
}

/** What a worker tells while a call goes on. */
export type News = { entries: Entry[] } | { task: string; done: number };

export interface Request {
  call: keyof Calls;
  parameters: unknown[];
  files: DataFile[];
}

export type Reply = { news: News } | { result: unknown; memoryBytes: number } | { crash: string };
