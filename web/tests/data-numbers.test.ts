import assert from "node:assert/strict";
import { test } from "node:test";
import { dataNumbers, scaleOf, valueOf } from "../src/editor/data-numbers.ts";

test("only numbers that a data statement spells out can be dragged", () => {
  const script = `data n = 1_000  # data m = 3
data θ = -0.5; data y = [1,
  2e-3]
data r = [1..5]
data sum = 3 + 4
data label = "; data q = 1;"
x = 7`;
  const found = dataNumbers(script);
  assert.deepEqual(
    found.map(({ name, text, isAlone }) => [name, text, isAlone]),
    [["n", "1_000", true], ["θ", "-0.5", true], ["y", "1", false], ["y", "2e-3", false]],
  );
  for (const { from, text } of found) assert.ok(script.startsWith(text, from));
});

test("a scale holds its number, keeps a whole one whole and a small one's digits", () => {
  for (const text of ["0", "7", "1_000", "-3", "0.5", ".25", "2.50", "1e-3", "1e6", "-0.004", "0.0"]) {
    const { least, most, write } = scaleOf(text);
    assert.ok(least <= valueOf(text) && valueOf(text) < most, text);
    assert.equal(Number(write(valueOf(text))), valueOf(text));
  }
  assert.equal(scaleOf("7").write(8.4), "8");
  assert.equal(scaleOf("1e-3").write(0.00123), "0.0012");
  assert.equal(scaleOf("0").write(-0.2), "0");
  assert.equal(scaleOf("0.7").most, 1);
});
