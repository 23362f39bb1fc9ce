"""The whole posterior of multilevel models and series against R's point estimate, on generated data."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

import numpy as np
from scipy import special

from measure import BMOD, measure, print_heading, print_row

Data = dict[str, Any]
PEER = Path(__file__).parent / "point_estimate.R"
GROUPS = """data y, x, g, h; beta[1..2] ~ Normal(0, 5); tau[1..2] ~ HalfNormal(2)
    a[levels(g)] ~ Normal(0, tau[1]); b[levels(h)] ~ Normal(0, tau[2]); eta = beta[1] + beta[2] * x + a[g] + b[h]
    {}; query tau; query beta; query a; query b"""
ROWS = {"gaussian": "sigma ~ HalfNormal(2); observe y ~ Normal(eta, sigma)",
        "binomial": "observe y ~ Bernoulli(logit=eta)", "poisson": "observe y ~ Poisson(exp(eta))"}


@dataclass
class Race:
    name: str
    data: Callable[[np.random.Generator], Data]
    script: str
    formula: str
    family: str = "gaussian"


def two_groupings(name: str, family: str, rows: int, sizes: tuple[int, int], nested: bool, sd: float = 0.8) -> Race:
    def data(rng: np.random.Generator) -> Data:
        x, g = rng.normal(size=rows), np.arange(rows) % sizes[0]
        h = g % sizes[1] if nested else rng.integers(sizes[1], size=rows)
        eta = 0.3 + 0.5 * x + rng.normal(0, sd, sizes[0])[g] + rng.normal(0, 0.5, sizes[1])[h]
        y = {"gaussian": rng.normal(eta), "binomial": rng.binomial(1, special.expit(eta)),
             "poisson": rng.poisson(np.exp(eta))}[family]
        return {"y": y, "x": x, "g": g + 1, "h": h + 1}
    return Race(name, data, GROUPS.format(ROWS[family]), "y ~ x + (1 | g) + (1 | h)", family)


def slopes(rng: np.random.Generator) -> Data:
    x, g = rng.normal(size=400), np.arange(400) % 40
    u = rng.multivariate_normal([1, 0.5], [[1, 0.3], [0.3, 0.4]], 40)
    return {"y": rng.normal(u[g, 0] + u[g, 1] * x), "x": x, "g": g + 1}


RACES = [
    two_groupings("nested", "gaussian", 30_000, (2500, 120), True),
    two_groupings("crossed", "gaussian", 3000, (150, 20), False),
    two_groupings("crossed, large", "gaussian", 60_000, (3000, 1000), False),
    two_groupings("binary, crossed", "binomial", 7000, (300, 25), False),
    two_groupings("binary, small groups", "binomial", 2400, (1200, 150), True, sd=2),
    two_groupings("counts, an effect for each row", "poisson", 500, (500, 100), True),
    Race("correlated slopes", slopes, """data y, x, g; beta[1..2] ~ Normal(0, 5); tau[1..2] ~ HalfNormal(2)
        R ~ LKJ(2, 1); u[levels(g)] ~ MvNormal(beta, diag(tau) @ R @ diag(tau)); sigma ~ HalfNormal(2)
        observe y ~ Normal(u[g, 1] + u[g, 2] * x, sigma); query tau; query beta; query u""", "y ~ x + (x | g)"),
    Race("local level", lambda rng: {"y": rng.normal(np.cumsum(rng.normal(0, 0.1, 8000)))},
         """data y; tau[1..2] ~ HalfNormal(1); level[1] ~ Normal(0, 10)
        for t in 2..len(y) { level[t] ~ Normal(level[t - 1], tau[1]) }
        observe y ~ Normal(level, tau[2]); query tau; query level""", "level"),
]


def has_peer() -> bool:
    return bool(shutil.which("Rscript")) and subprocess.run(["Rscript", "-e", "library(lme4)"],
                                                            capture_output=True).returncode == 0


def main() -> None:
    is_raced, ratios = has_peer(), []
    print_heading("model", "rows", "bmod, CPU s", "MB", "R, CPU s", "ratio", "farthest estimate of a scale, in sds")
    for race in RACES:
        with tempfile.TemporaryDirectory() as name:
            folder, data = Path(name), race.data(np.random.default_rng(1))
            np.savetxt(folder / "data.csv", np.column_stack(list(data.values())), "%.6g", ",", header=",".join(data),
                       comments="")
            # An unreliable answer ends the run with a status that `measure` raises.
            ours = measure([BMOD, "-e", race.script, "--data", "data.csv", "--json", "--threads", "1"], folder)
            against: list[object] = ["not installed", "", ""]
            if is_raced:
                peer = measure(["Rscript", PEER, race.formula, race.family], folder,
                               {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
                seconds, *estimates = map(float, peer.output.split())
                tau = json.loads(ours.output)["queries"][0]["value"]
                ratios.append(ours.cpu_s / seconds)
                against = [seconds, ratios[-1], float(np.max(np.abs(np.subtract(tau["mean"], estimates)) / tau["sd"]))]
        print_row(race.name, f"{len(data['y']):,}", ours.cpu_s, round(ours.peak_mb), *against)
    if ratios:
        print_row("**geometric mean**", "", "", "", "", statistics.geometric_mean(ratios), "")
