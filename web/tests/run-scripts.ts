// Runs scripts in the WebAssembly build, as `bmod run --json` would. Each line of input is {path, flags}, and each
// line of output {status, output, seconds} or {crash}. A script sees a copy of the folder above its own.
import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { runInThisContext } from "node:vm";
import type { Bmod } from "#bmod";
import { instantiate, Session, Status } from "../src/engine/library.ts";

const mostSeconds = 300;
const compiled = new WebAssembly.Module(readFileSync(join(import.meta.dirname, "../../dist/web/bmod.wasm")));
let bmod = await instantiate(compiled);
const copied = new Set<string>();

function copyFolder(folder: string): void {
  if (copied.has(folder)) return;
  copied.add(folder);
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    bmod.FS.mkdirTree(entry.parentPath);
    if (entry.isFile()) bmod.FS.writeFile(path, readFileSync(path));
  }
}

function run(bmod: Bmod, path: string, flags: string[]) {
  const start = process.cpuUsage();
  const session = new Session(bmod);
  let status: number = Status.ok;
  for (let k = 0; k < flags.length && status === Status.ok; k += 2) {
    const [flag = "", value = ""] = flags.slice(k);
    status = session.set(flag.slice(2).replace("-", "_"), value);
  }
  if (status === Status.ok) status = session.run(readFileSync(path, "utf8"), basename(path));
  if (status === Status.ok) status = session.finish();
  const output = session.json();
  session.close();
  const { queries } = JSON.parse(output) as { queries: { reliable: boolean }[] };
  const { user, system } = process.cpuUsage(start);
  if (status === Status.ok && queries.some(({ reliable }) => !reliable)) status = 3;
  return { status, output, seconds: (user + system) / 1e6 };
}

// Only a script in `vm` can be given a time limit.
const withinTime = (work: () => object) => {
  Object.assign(globalThis, { work });
  return runInThisContext("work()", { timeout: 1000 * mostSeconds }) as object;
};

for await (const line of createInterface({ input: process.stdin })) {
  const { path, flags } = JSON.parse(line) as { path: string; flags: string[] };
  try {
    copyFolder(dirname(dirname(path)));
    bmod.FS.chdir(dirname(path));
    console.log(JSON.stringify(withinTime(() => run(bmod, path, flags))));
  } catch (fault) {
    console.log(JSON.stringify({ crash: String(fault) }));
    bmod = await instantiate(compiled);
    copied.clear();
  }
}
