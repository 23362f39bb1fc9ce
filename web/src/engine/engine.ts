// The page's end of a worker. One that is stopped, or that crashes, is replaced at the next call.
import type { Calls, DataFile, News, Reply, Request } from "./protocol.ts";

export class Stopped extends Error {}

export async function compileModule(): Promise<WebAssembly.Module> {
  const response = await fetch("bmod.wasm");
  if (!response.ok) throw new Error(`bmod.wasm could not be fetched (status ${String(response.status)})`);
  // Not every file server knows the type.
  return WebAssembly.compileStreaming(new Response(response.body, { headers: { "Content-Type": "application/wasm" } }));
}

export class Engine {
  /** How far the worker's memory has grown. It never shrinks. */
  memoryBytes = 0;
  readonly ready: Promise<WebAssembly.Module>;
  readonly #files: () => DataFile[];
  #worker?: Worker;
  #lastCall: Promise<unknown> = Promise.resolve();
  #stops = 0;
  #abandon?: (reason: Error) => void;

  constructor(compiled: Promise<WebAssembly.Module>, files: () => DataFile[]) {
    this.ready = compiled;
    this.#files = files;
  }

  /** Calls run one at a time, in order. */
  call<Name extends keyof Calls>(
    call: Name,
    parameters: Parameters<Calls[Name]>,
    hear?: (news: News) => void,
  ): Promise<ReturnType<Calls[Name]>> {
    const stops = this.#stops;
    const result = this.#lastCall.then(async () => {
      const compiled = await this.ready;
      if (stops !== this.#stops) throw new Stopped();
      return this.#send(compiled, { call, parameters, files: this.#files() }, hear);
    });
    this.#lastCall = result.catch(() => undefined);
    return result as Promise<ReturnType<Calls[Name]>>;
  }

  /** Ends the running call and those that wait, with Stopped. The session is lost. */
  stop(): void {
    this.#stops += 1;
    this.#discardWorker(new Stopped());
  }

  #discardWorker(reason: Error): void {
    if (this.#worker) this.#worker.onmessage = this.#worker.onerror = null;
    this.#worker?.terminate();
    this.#worker = undefined;
    this.memoryBytes = 0;
    this.#abandon?.(reason);
  }

  #send(compiled: WebAssembly.Module, request: Request, hear?: (news: News) => void): Promise<unknown> {
    if (!this.#worker) {
      this.#worker = new Worker("worker.js", { type: "module" });
      this.#worker.postMessage(compiled);
    }
    const worker = this.#worker;
    return new Promise((resolve, reject) => {
      this.#abandon = reject;
      worker.onerror = () => this.#discardWorker(new Error("its worker could not be started"));
      worker.onmessage = ({ data }: MessageEvent<Reply>) => {
        if ("news" in data) {
          hear?.(data.news);
        } else if ("crash" in data) {
          this.#discardWorker(new Error(data.crash));
        } else {
          this.memoryBytes = data.memoryBytes;
          resolve(data.result);
        }
      };
      worker.postMessage(request);
    });
  }
}
