"""Seeded linear models with loops, functions, closures and labels. Each can be written in several ways, and NumPy works
out its answers from the Normal equations."""

import json
import random
import re
from dataclasses import dataclass
from typing import Callable

import numpy as np

FORMS = ("vector", "loop", "bound", "comprehension", "function", "unrolled")
LABELS = ["ash", "elm", "oak"]
WEIGHTS = {"ash": 0.5, "elm": -1.0, "oak": 2.0, "yew": 1.5}

# In the templates, $name is a name that the script chooses, and %x is a column.
LIBRARY = """
fn $scaled($f, $k) = $v => $k * $f($v)
fn $counted($f) {
  fn $inner($v) { var $n = 0; while $n < 2 { $n = $n + 1 }; return $f($v) / $n }
  return $inner
}
fn $by_for($v) { var $s = 0; for $k in 1..len($v) { $s = $s + $v[$k] }; return $s / len($v) }
fn $by_while($v) { var $s = 0; var $k = 1; while $k <= len($v) { $s = $s + $v[$k]; $k = $k + 1 }; return $s / ($k - 1) }
fn $by_items($v) { var $top = -inf; for $k in $v { if $k > $top { $top = $k } }; return $top }
fn $clipped($v, $most=1) = if $v > $most then $most else $v
fn $smoothed($v) {
  var $s = fill(0, len($v)); $s[1] = $v[1]
  for $k in 2..len($v) { $s[$k] = 0.5 * $s[$k - 1] + $v[$k] }
  return $s
}
$weight = """ + json.dumps(WEIGHTS)

SUMMARIES = [
    ("mean({0})", np.mean), ("(sum({0}) / len({0}))", np.mean), ("$by_for({0})", np.mean), ("$by_while({0})", np.mean),
    ("$by_items({0})", np.max), ("({0})[1]", lambda v: v[0]), ("({0})[len({0})]", lambda v: v[-1]),
    ("sqrt(dot({0}, {0}) / len({0}))", lambda v: np.sqrt(v @ v / len(v))), ("sd({0})", lambda v: np.std(v, ddof=1)),
    ("mean(({0})[1..2])", lambda v: v[:2].mean()), ("sort({0})[2]", lambda v: np.sort(v)[1]),
    ("(sum([$e for $e in {0}]) / 9)", lambda v: v.sum() / 9), ("(({0}) @ fill(0.1, len({0})))", lambda v: v.sum() / 10),
]
UNARY = [
    ("tanh({0})", np.tanh), ("$clipped({0})", lambda v: np.minimum(v, 1)),
    ("$scaled(sin, 2)({0})", lambda v: 2 * np.sin(v)),
    ("$scaled(cos, 2)({0})", lambda v: 2 * np.cos(v)), ("$counted(atan)({0})", lambda v: np.arctan(v) / 2),
    ("(if {0} > 0.25 then {0} else 0.5)", lambda v: np.where(v > 0.25, v, 0.5)),
    ("max({0}, 0)", lambda v: np.maximum(v, 0)),
]


@dataclass
class Feature:
    whole: str  # all the rows
    row: str    # the row ?
    value: Callable  # of the rows, given the fitted ones
    columns: str = ""  # that it takes row by row


def smoothed(v):
    return np.array([v[:t + 1] @ 0.5**np.arange(t, -1, -1) for t in range(len(v))])


def group_means(v, fitted, rows):
    return np.array([v[fitted["g"] == label].mean() for label in rows["g"]])


class Program:
    def __init__(self, seed, are_independent=True):
        self.random = random.Random(seed)
        self.fitted = self.rows(self.random.choice([3, 5, 8, 40]))
        self.is_table = self.random.random() < 0.5
        self.features = [self.feature(3), self.feature(2) if are_independent else self.moving(self.feature(1))]

    def rows(self, count):
        def numbers():
            return np.array([round(self.random.uniform(-2, 2), 3) for _ in range(count)])

        labels = (LABELS + self.random.choices(LABELS, k=count))[:count]
        return {"x": numbers(), "z": numbers(), "g": np.array(self.random.sample(labels, count)), "y": numbers()}

    def feature(self, depth):
        made = self.any_feature(depth)
        made.columns = "".join(name for name in "xz" if f"%{name}[?]" in made.row)
        return made

    def any_feature(self, depth):
        kinds = ["centred", "centred", "unary", "product", "weighted", "grouped"]
        kind = self.random.choice(kinds if depth else ["column"])
        if kind == "column":
            name = self.random.choice("xz")
            return Feature(f"%{name}", f"%{name}[?]", lambda rows, fitted: rows[name])
        a = self.feature(depth - 1)
        if kind == "unary":
            text, f = self.random.choice(UNARY)
            return Feature(text.format(a.whole), text.format(a.row), lambda *both: f(a.value(*both)))
        if kind == "weighted":
            return Feature(f"({a.whole} * $weight[%g])", f"({a.row} * $weight[%g[?]])",
                           lambda rows, fitted: a.value(rows, fitted) * [WEIGHTS[label] for label in rows["g"]])
        b = self.feature(self.random.randrange(depth))
        if kind == "product":
            return Feature(f"({a.whole} * {b.whole})", f"({a.row} * {b.row})",
                           lambda *both: a.value(*both) * b.value(*both))
        if kind == "grouped":
            means = f"[mean(({b.whole})[%g == $label]) for $label in levels(%g)]"
            return Feature(f"({a.whole} - {means}[%g])", f"({a.row} - mean(({b.whole})[%g == %g[?]]))",
                           lambda rows, fitted: a.value(rows, fitted)
                           - group_means(b.value(fitted, fitted), fitted, rows))
        text, f = self.random.choice(SUMMARIES)
        constant = text.format(b.whole)
        return Feature(f"({a.whole} - {constant})", f"({a.row} - {constant})",
                       lambda rows, fitted: a.value(rows, fitted) - f(b.value(fitted, fitted)))

    def moving(self, a):
        window = f"sum(({a.whole})[max(1, ? - 1)..min(? + 1, len(%x))])"
        whole, row, f = self.random.choice([
            (f"cumsum({a.whole})", f"sum(({a.whole})[1..?])", np.cumsum),
            (f"[{window.replace('?', '$j')} for $j in 1..len(%x)]", window, lambda v: np.convolve(v, [1, 1, 1])[1:-1]),
            (f"concat(0, diff({a.whole}))", f"(if ? == 1 then 0 else {a.row} - {a.row.replace('?', '? - 1')})",
             lambda v: np.diff(v, prepend=v[0])),
            (f"$smoothed({a.whole})", f"$smoothed({a.whole})[?]", smoothed)])
        return Feature(whole, row, lambda *both: f(a.value(*both)), a.columns)

    def design(self, rows):
        groups = [rows["g"] == label for label in LABELS]
        return np.column_stack([f.value(rows, self.fitted) for f in self.features] + groups).astype(float)

    def coefficients(self):
        design = self.design(self.fitted)
        return np.linalg.solve(design.T @ design + np.eye(5) / 4, design.T @ self.fitted["y"])

    def means(self, rows):
        return self.design(rows) @ self.coefficients()

    def model(self, form):
        def mean(spelling, group):
            terms = (f"$b[{k}] * {getattr(f, spelling)}" for k, f in enumerate(self.features, 1))
            return f"$u[{group}] + " + " + ".join(terms)

        def at(index):
            return mean("row", "%g[?]").replace("?", index)

        whole = "\nobserve %y ~ Normal($mu, 1)"
        return {
            "vector": f"$mu = {mean('whole', '%g')}" + whole,
            "loop": f"for $i in 1..len(%y) {{ $m = {at('$i')}; $mu[$i] = $m; observe %y[$i] ~ Normal($m, 1) }}",
            "bound": f"$mu[$i in 1..len(%x)] = {at('$i')}\nobserve %y[$i in 1..len(%x)] ~ Normal($mu[$i], 1)",
            "comprehension": f"$mu = [{at('$i')} for $i in 1..len(%x)]" + whole,
            "function": f"fn $all() {{ var $out = fill(0, len(%x)); for $i in 1..len(%x) {{ $out[$i] = {at('$i')} }}\n"
                        "return $out }\n$mu = $all()" + whole,
            "unrolled": "\n".join(f"$mu[{i}] = {at(str(i))}; observe %y[{i}] ~ Normal($mu[{i}], 1)"
                                  for i in range(1, len(self.fitted["y"]) + 1)),
        }[form]

    def given(self, rows, names):
        """The columns as `predict` takes them, or as the script defines them."""
        columns = {name: json.dumps(rows[name].tolist()) for name in names}
        if self.is_table:
            return ["$d={" + ", ".join(f"{name}: {values}" for name, values in columns.items()) + "}"]
        return [f"${name}={values}" for name, values in columns.items()]

    def script(self, form, questions, rename=lambda name: name):
        text = "\n".join([LIBRARY, *self.given(self.fitted, "xzgy"), "$b[1..2] ~ Normal(0, 2)",
                          "$u[$label in levels(%g)] ~ Normal(0, 2)", self.model(form),
                          *(f"query {q}" for q in questions)])
        text = re.sub(r"%(\w)", r"$d.\1" if self.is_table else r"$\1", text)
        return re.sub(r"\$(\w+)", lambda name: rename(name[1]), text)

    def prediction(self, target, form, rows):
        used = [name for name in "xzg" if self.is_table or f"%{name}" in self.model(form)]
        if len(rows["y"]) == len(self.fitted["y"]) and not self.is_table:
            # Nothing would then say that a vector which is only summarised has the same rows as the others.
            used = [name for name in used if name == "g" or any(name in f.columns for f in self.features)]
        return f"E(predict({target}, {', '.join(self.given(rows, used))}))"
