// A Web Worker that holds bmod. Its first message is the compiled module, and each later one is a request.
import type { Bmod } from "#bmod";
import { Disk, ownFolder } from "./disk.ts";
import { instantiate, Session, Status, tellLanguageServer } from "./library.ts";
import type { Calls, News, Outcome, Reply, Request } from "./protocol.ts";

interface ServerMessage {
  id?: number;
  result?: unknown;
  params?: { uri?: string; diagnostics?: unknown };
}

function reply(message: Reply): void {
  postMessage(message);
}

function tell(news: News): void {
  reply({ news });
}

function callsOf(bmod: Bmod, disk: Disk, checked: Map<string, { text: string; diagnostics: unknown }>): Calls {
  let session = new Session(bmod, tell);
  const server = (message: object) => tellLanguageServer(bmod, message) as ServerMessage[];
  server({ id: 0, method: "initialize", params: { capabilities: {} } });

  // To ask for a report is also to ask for the working and the picture of each answer, until it is written.
  const askForReport = () => session.set("report", `${ownFolder}/report.html`);

  function timed(work: () => number): Outcome {
    const start = performance.now();
    const status = work();
    return {
      status: status === Status.ok ? "ok" : status === Status.incomplete ? "incomplete" : "failed",
      written: disk.written(),
      seconds: (performance.now() - start) / 1000,
    };
  }

  return {
    run({ name, text }) {
      session.close();
      session = new Session(bmod, tell);
      disk.reset();
      askForReport();
      const outcome = timed(() => session.run(text, name));
      session.finish();
      askForReport();
      return { ...outcome, report: disk.takeOwn()[0] };
    },
    enter: (text) => timed(() => session.enter(text)),
    draws() {
      session.set("draws_csv", ownFolder);
      session.finish();
      askForReport();
      return disk.takeOwn().filter(({ name }) => name.endsWith(".csv"));
    },
    preview(name) {
      const reader = new Session(bmod, tell);
      const columns = reader.preview(name);
      reader.close();
      return columns;
    },
    serve(uri, text, request) {
      if (checked.get(uri)?.text !== text) {
        const sent = server({ method: "textDocument/didOpen", params: { textDocument: { uri, text } } });
        checked.set(uri, { text, diagnostics: sent.find(({ params }) => params?.uri === uri)?.params?.diagnostics });
      }
      if (!request) return checked.get(uri)?.diagnostics;
      const params = { textDocument: { uri }, ...request.params };
      return server({ id: 1, method: request.method, params }).find(({ id }) => id === 1)?.result;
    },
  };
}

async function start(compiled: WebAssembly.Module): Promise<(request: Request) => Promise<Reply>> {
  const bmod = await instantiate(compiled);
  const disk = new Disk(bmod.FS);
  const checked = new Map<string, { text: string; diagnostics: unknown }>();
  const calls = callsOf(bmod, disk, checked);
  return async ({ call, parameters, files }) => {
    if (await disk.mount(files)) checked.clear();
    const result = (calls[call] as (...given: unknown[]) => unknown)(...parameters);
    return { result, memoryBytes: bmod.HEAPU8.length };
  };
}

onmessage = ({ data: compiled }: MessageEvent<WebAssembly.Module>) => {
  const started = start(compiled);
  onmessage = ({ data: request }: MessageEvent<Request>) => {
    started
      .then((answer) => answer(request))
      .then(reply, (fault: unknown) => reply({ crash: fault instanceof Error ? fault.message : String(fault) }));
  };
};
