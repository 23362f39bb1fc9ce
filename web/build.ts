// Writes dist/web from the page's sources, the manual, the examples and the module in build-web.
import { createHash } from "node:crypto";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build, type BuildOptions } from "esbuild";
import { manualPages } from "./manual.ts";
import { answerStyle, instantiate } from "./src/engine/library.ts";
import type { Examples } from "./src/main.ts";

const root = join(import.meta.dirname, "..");
const out = join(root, "dist/web");
const textOf = (path: string) => readFileSync(join(root, path), "utf8");

function examples(): Examples {
  const rows = textOf("examples/README.md").matchAll(/^\| \[(\w+)\.bmod\]\S+ \| (.+) \|$/gm);
  const scripts = [...rows].map(([, name = "", shows = ""]) => ({
    name,
    shows: shows.replaceAll("`", ""),
    text: textOf(`examples/${name}.bmod`),
  }));
  const names = readdirSync(join(root, "examples/data")).sort();
  const data = names.map((name) => ({ name: `data/${name}`, text: textOf(`examples/data/${name}`) }));
  return { welcome: { name: "coin", text: textOf("examples/coin.bmod") }, scripts, data };
}

/** Of all that the page's files hold. */
function licences(bundled: string[]): string {
  const npm = new Set(bundled.flatMap((path) => /^node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const fileIn = (folder: string) => readdirSync(folder).find((name) => /^licen[cs]e/i.test(name)) ?? "LICENSE";
  const debian = ["libboost-dev", "libeigen3-dev", "libfast-float-dev", "libfmt-dev", "libhwy-dev", "nlohmann-json3-dev",
    "libutf8proc-dev", "robin-map-dev", "tao-pegtl-dev"];
  const section = (name: string, path: string) => `==== ${name} ====\n\n${readFileSync(path, "utf8")}\n`;
  return [
    section("bmod", join(root, "LICENSE")),
    ...[...npm].sort().map((folder) => section(folder.replace("node_modules/", ""), join(folder, fileIn(folder)))),
    ...debian.map((name) => section(name, `/usr/share/doc/${name}/copyright`)),
  ].join("");
}

const bundle = (options: BuildOptions) =>
  build({ bundle: true, minify: true, format: "esm", target: "es2022", outdir: out, logLevel: "warning", ...options, metafile: true });

rmSync(out, { recursive: true, force: true });
cpSync("static", out, { recursive: true });
cpSync(join(root, "build-web/bmod.wasm"), join(out, "bmod.wasm"));
writeFileSync(join(out, "manual.json"), JSON.stringify(manualPages(join(root, "docs"))));

const bmod = await instantiate(new WebAssembly.Module(readFileSync(join(out, "bmod.wasm"))));
const { metafile } = await bundle({
  entryPoints: { main: "src/main.ts", worker: "src/engine/worker.ts", style: "src/style/page.css" },
  define: { EXAMPLES: JSON.stringify(examples()) },
  banner: { css: answerStyle(bmod) },
});

const files = readdirSync(out).sort();
const contents = files.map((name) => readFileSync(join(out, name)));
const version = createHash("sha256").update(Buffer.concat(contents)).digest("hex").slice(0, 16);
await bundle({
  entryPoints: ["src/offline/service-worker.ts"],
  format: "iife",
  define: { BUILT: JSON.stringify({ version, files }) },
});
writeFileSync(join(out, "licences.txt"), licences(Object.keys(metafile.inputs)));

const compressed = contents.reduce((total, bytes) => total + gzipSync(bytes).length, 0);
console.log(`dist/web is built: ${(compressed / 1e6).toFixed(2)} MB compressed`);
