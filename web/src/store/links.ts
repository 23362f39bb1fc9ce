// A script in a link's fragment, which a browser sends to no server: #name=NAME&script=BASE64URL_OF_GZIP.
import type { Script } from "../engine/protocol.ts";

const mostBytes = 2 ** 20;
const tooLong = "A link holds a script of at most 1 MB. Keep data in a file.";

export async function fragmentOf({ name, text }: Script): Promise<string> {
  const plain = new Blob([text]);
  if (plain.size > mostBytes) throw new RangeError(tooLong);
  const packed = await new Response(plain.stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer();
  const base64 = btoa(Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join(""));
  const script = base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return `#${new URLSearchParams({ name, script }).toString()}`;
}

/** Nothing if the fragment is not of a script. */
export async function scriptIn(fragment: string): Promise<Script | undefined> {
  const fields = new URLSearchParams(fragment.slice(1));
  const script = fields.get("script");
  if (script === null) return undefined;
  let bytes = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      if ((bytes += chunk.length) > mostBytes) throw new RangeError(tooLong);
      output.enqueue(chunk);
    },
  });
  try {
    const packed = Uint8Array.from(atob(script.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
    const plain = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip")).pipeThrough(limit);
    return { name: fields.get("name") ?? "shared", text: await new Response(plain).text() };
  } catch {
    throw new Error(bytes > mostBytes ? tooLong : "The script in this link is damaged. The link may have been cut short.");
  }
}
