"""Time and peak memory at a large size and at a tenth of it, on generated data."""

import json
import os
import sys
import tempfile
from dataclasses import dataclass
from math import isqrt
from pathlib import Path
from typing import Any, Callable

import numpy as np
from scipy.signal import lfilter

from measure import BMOD, Cost, measure, print_heading, print_row
from simulators import SIMULATORS

Data = dict[str, Any]
COLUMNS = 25


@dataclass
class Workload:
    name: str
    size: int
    script: Callable[[int], str]
    data: Callable[[int, np.random.Generator], Data] = lambda n, rng: {}


def regression(n: int, rng: np.random.Generator) -> Data:
    design = rng.normal(size=(n, COLUMNS)).round(2)
    latent = design @ np.linspace(-0.5, 0.5, COLUMNS) + rng.logistic(size=n)
    return {"X": design, "y": latent.round(3)}


def groups(n: int, rng: np.random.Generator) -> Data:
    group = np.repeat(np.arange(n), 5)
    return {"g": group + 1, "y": rng.poisson(np.exp(rng.normal(1, 0.5, n))[group])}


def wandering(n: int, rng: np.random.Generator) -> Data:
    return {"y": rng.normal(np.cumsum(rng.normal(0, 0.2, n))).round(3)}


def crossed(n: int, rng: np.random.Generator) -> Data:
    g, h = rng.integers(n // 100, size=n), rng.integers(n // 1000, size=n)
    y = rng.normal(rng.normal(0, 0.5, n // 100)[g] + rng.normal(0, 0.3, n // 1000)[h])
    return {"g": g + 1, "h": h + 1, "y": y.round(3)}


def seasonal(n: int, rng: np.random.Generator) -> Data:
    """Like monthly readings of carbon dioxide."""
    level = 315 + np.cumsum(0.1 + np.cumsum(rng.normal(0, 0.003, n)) + rng.normal(0, 0.2, n))
    return {"y": rng.normal(level + 3 * np.sin(np.arange(n) * np.pi / 6), 0.15).round(2)}


def lattice(n: int, rng: np.random.Generator) -> Data:
    """Counts in the cells of the largest square that n allows."""
    side = isqrt(n)
    cells, wave = np.arange(1, side * side + 1).reshape(side, side), np.sin(np.arange(side) / 8)
    return {"i": np.append(cells[1:], cells[:, 1:]), "j": np.append(cells[:-1], cells[:, :-1]),
            "y": rng.poisson(np.exp(1 + np.outer(wave, wave) + rng.normal(0, 0.2, cells.shape))).ravel()}


def smooth_curve(n: int, rng: np.random.Generator) -> Data:
    x = np.sort(rng.uniform(0, 10, n)).round(4)
    return {"x": x, "y": rng.normal(np.sin(x), 0.3).round(3)}


def two_states(n: int, rng: np.random.Generator) -> Data:
    return {"y": (3 * (np.cumsum(rng.random(n) < 0.1) % 2) + rng.normal(size=n)).round(3)}


def series_with_gaps(n: int, rng: np.random.Generator) -> Data:
    series = lfilter([1], [1, -0.7], rng.normal(size=n)).round(3).astype(object)
    series[1:][rng.random(n - 1) < 0.1] = None
    return {"y": series}


SLOPES = f"data X, y; a ~ Normal(0, 2); b[1..{COLUMNS}] ~ Normal(0, 2)\n"
WORKLOADS = [
    Workload("conjugate, observations", 10**7,
             lambda n: "data y; r ~ Gamma(shape=2, rate=1); observe y ~ Poisson(r); query r",
             lambda n, rng: {"y": rng.poisson(4, n)}),
    Workload("linear regression, rows", 10**6,
             lambda n: SLOPES + "s ~ HalfNormal(2); observe y ~ Normal(a + X @ b, s); query b", regression),
    Workload("logistic regression, rows", 10**6,
             lambda n: SLOPES + "observe y > 0 ~ Bernoulli(logit=a + X @ b); query b", regression),
    Workload("Poisson hierarchy, groups", 10**5,
             lambda n: f"""data g, y; mu ~ Normal(0, 2); tau ~ HalfNormal(1); u[1..{n}] ~ Normal(mu, tau)
                 observe y ~ Poisson(log_rate=u[g]); query tau; query u""", groups),
    Workload("crossed effects, rows", 10**6,
             lambda n: f"""data g, h, y; mu ~ Normal(0, 2); s[1..3] ~ HalfNormal(1)
                 a[1..{n // 100}] ~ Normal(0, s[1]); b[1..{n // 1000}] ~ Normal(0, s[2])
                 observe y ~ Normal(mu + a[g] + b[h], s[3]); query s; query a; query b""", crossed),
    Workload("local level, steps", 10**6,
             lambda n: f"""data y; s[1..2] ~ HalfNormal(1); level[1] ~ Normal(0, 10)
                 for t in 2..{n} {{ level[t] ~ Normal(level[t - 1], s[1]) }}
                 observe y ~ Normal(level, s[2]); query s; query level""", wandering),
    Workload("local trend and season, months", 4680,
             lambda n: f"""data y; s[1..4] ~ HalfNormal(1)
                 level[1] ~ Normal(300, 50); slope[1] ~ Normal(0, 1); season[1..11] ~ Normal(0, 5)
                 for t in 2..{n} {{ slope[t] ~ Normal(slope[t - 1], s[1]) }}
                 for t in 2..{n} {{ level[t] ~ Normal(level[t - 1] + slope[t - 1], s[2]) }}
                 for t in 12..{n} {{ season[t] ~ Normal(-sum(season[t - 11..t - 1]), s[3]) }}
                 observe y ~ Normal(level + season, s[4]); query s; query level""", seasonal),
    Workload("Poisson field, cells", 150**2,
             lambda n: """data i, j, y; mu ~ Normal(0, 2); s ~ HalfNormal(1); u ~ ICAR(len(y), i, j, sd=s)
                 observe y ~ Poisson(log_rate=mu + u); query s; query u""", lattice),
    Workload("Gaussian process, points", 1000,
             lambda n: """data x, y; s[1..2] ~ HalfNormal(1); l ~ LogNormal(0, 1)
                 f ~ MvNormal(0, rbf_kernel(x, s[1], l))
                 observe y ~ Normal(f, s[2]); query s; query l""", smooth_curve),
    Workload("recurrence, steps", 10**6,
             lambda n: f"""data y; k ~ Beta(2, 2); level[1] = y[1]
                 for t in 2..{n} {{ level[t] = level[t - 1] + k * (y[t - 1] - level[t - 1]) }}
                 observe y ~ Normal(level, 1.2); query k""", two_states),
    Workload("autoregression with gaps, steps", 10**5,
             lambda n: f"""data y; phi ~ Normal(0, 1); s ~ HalfNormal(2)
                 observe y[t in 2..{n}] ~ Normal(phi * y[t - 1], s); query phi""", series_with_gaps),
    Workload("discrete chain, steps", 10**4,
             lambda n: f"""data y; move = [[0.9, 0.1], [0.1, 0.9]]; z[1] ~ Categorical([0.5, 0.5])
                 for t in 2..{n} {{ z[t] ~ Categorical(move[z[t - 1]]) }}
                 observe y ~ Normal(3 * (z - 1), 1); query P(z[{n // 2}] == 1)""", two_states),
    Workload("script, statements", 10**4,
             lambda n: "r ~ Exponential(1)\n" + "".join(f"observe {k % 9} ~ Poisson(r)\n" for k in range(n))
             + "query r"),
]


def prepare(workload: Workload, size: int, folder: Path) -> tuple[list[str], float]:
    """The command, and the megabytes of the data as doubles."""
    data = workload.data(size, np.random.default_rng(1))
    (folder / "model.bmod").write_text(workload.script(size))
    (folder / "data.json").write_text(json.dumps({name: values.tolist() for name, values in data.items()}))
    command = [BMOD, "model.bmod", "--time-limit", "600", *["--data", "data.json"] * bool(data)]
    return command, sum(8e-6 * v.size for v in data.values())


def compare_runs(title: str, first: Cost, second: Cost) -> None:
    print_row(title, first.wall_s, second.wall_s, first.wall_s / second.wall_s)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, threads = Path(name), {}
        print_heading("workload", "size", "data MB", "seconds", "at a tenth", "peak MB", "at a tenth")
        for workload in WORKLOADS:
            small = measure([*prepare(workload, workload.size // 10, folder)[0], "--threads", "1"], folder)
            command, data_mb = prepare(workload, workload.size, folder)
            large = measure([*command, "--threads", "1"], folder, allows_unreliable=True)
            print_row(workload.name + " (unreliable)" * (not large.is_reliable), f"{workload.size:,}", float(data_mb),
                      large.wall_s, small.wall_s, round(large.peak_mb), round(small.peak_mb))
            if workload.data is regression:
                threads[workload.name] = large, measure([*command, "--threads", "2"], folder)
        print()
        print_heading("comparison", "seconds", "against", "ratio")
        for title, (one, two) in threads.items():
            compare_runs(f"{title}: one thread against two, {'same' if one.output == two.output else 'OTHER'} output",
                         one, two)
        for title, (script, python) in SIMULATORS.items():
            compare_runs(f"{title}: CPython against bmod", measure([sys.executable, "-c", python], folder),
                         measure([BMOD, "-e", script, "--threads", "1"], folder))
        command = [*prepare(WORKLOADS[2], 50_000, folder)[0], "--threads", "1"]
        compare_runs("logistic regression: AVX2 against the best instruction set",
                     measure(command, folder, {**os.environ, "BMOD_SIMD": "avx2"}), measure(command, folder))
