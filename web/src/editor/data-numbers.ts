// The numbers that `data` statements spell out, and the steps in which they move.

export interface DataNumber {
  name: string;
  /** Not an element of a list. */
  isAlone: boolean;
  from: number;
  text: string;
}

const number = String.raw`-?(?:\d[\d_]*(?:\.\d[\d_]*)?|\.\d[\d_]*)(?:[eE][-+]?\d+)?`;
const declaration = new RegExp(
  String.raw`(?<=^|;)[ \t]*data[ \t]+([\p{L}_][\p{L}\p{N}_]*)[ \t]*=[ \t]*(${number}|\[[-+\d\s_.,eE\[\]]{1,2000}\])(?=[ \t]*(?:;|$))`,
  "gmu",
);

export function dataNumbers(script: string): DataNumber[] {
  const code = script.replace(/"(?:\\.|[^"\n])*"?|#.*/g, (skipped) =>
    (skipped.startsWith("#") ? " " : '"').repeat(skipped.length),
  );
  return [...code.matchAll(declaration)].flatMap(({ 0: whole, 1: name = "", 2: value = "", index }) => {
    if (value.includes("..")) return [];
    const start = index + whole.length - value.length;
    return [...value.matchAll(new RegExp(number, "g"))]
      .map(({ 0: text, index: within }) => ({ name, isAlone: text === value, from: start + within, text }))
      .filter(({ text }) => Number.isFinite(valueOf(text)));
  });
}

export function valueOf(text: string): number {
  return Number(text.replaceAll("_", ""));
}

export interface Scale {
  least: number;
  most: number;
  step: number;
  write(value: number): string;
}

/** A whole number stays whole, and any other keeps at least two digits. Neither changes its sign. */
export function scaleOf(text: string): Scale {
  const value = valueOf(text);
  const size = Math.abs(value);
  const [, fraction = "", exponent = "0"] = /(?:\.(\d+))?(?:[eE](.+))?$/.exec(text.replaceAll("_", "")) ?? [];
  const given = Math.max(0, fraction.length - Number(exponent));
  const needed = given > 0 && size > 0 ? 1 - Math.floor(Math.log10(size)) : 0;
  const decimals = Math.min(100, Math.max(given, needed));
  const power = 10 ** Math.floor(Math.log10(2.5 * size));
  const rounded = power * ([1, 2, 5].find((digit) => digit * power >= 2.5 * size) ?? 10);
  const reach = size === 0 ? 10 : size < 1 ? Math.min(1, rounded) : Math.max(10, rounded);
  return {
    least: value > 0 ? 0 : -reach,
    most: value < 0 ? 0 : reach,
    step: 10 ** -decimals,
    write: (chosen) => (decimals < 100 ? chosen.toFixed(decimals).replace(/^-(?=[0.]*$)/, "") : String(chosen)),
  };
}
