"""Whether the samplers, and the errors that they report, can be trusted.

For each seed two parameters are drawn from their priors, and data from those. Then
  - the posterior probability of lying below the true value must be uniform over the seeds (simulation-based
    calibration, with a chi-squared test on ten bins), and
  - a sampled mean must lie within two reported errors of the exact one about 95% of the time. The exact one comes
    from a fine grid here, not from bmod.
"""

import json
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable

import numpy as np
from scipy import linalg, special, stats

from measure import BMOD, print_heading, print_row

SAMPLERS = ("importance", "mcmc", "smc")
X = np.linspace(-1.5, 1.5, 12)
Grid = Any  # an array, or a number


@dataclass
class Model:
    name: str
    script: str  # it declares a and b, and observes y
    priors: tuple[Any, Any]
    simulate: Callable[[float, float, np.random.Generator], Grid]
    log_likelihood: Callable[[Grid, Grid, Grid], Grid]  # of each element of y, along the last axis


def normal(y: Grid, mean: Grid, sd: Grid) -> Grid:
    return -0.5 * ((y - mean) / sd) ** 2 - np.log(sd)


def autoregression(a: float, b: float, rng: np.random.Generator) -> Grid:
    series = [0.0]
    for _ in X:
        series.append(a * series[-1] + b * rng.normal())
    return np.array(series)


def crossed(a: Grid, b: Grid, y: Grid) -> Grid:
    """In a full table of 4 by 3, the contrasts of the rows and of the columns are independent."""
    contrasts = np.kron(linalg.helmert(4, full=True), linalg.helmert(3, full=True)) @ y
    cell = np.arange(12)
    return normal(contrasts, 0, np.sqrt(1 + 3 * a ** 2 * (cell % 3 == 0) + 4 * b ** 2 * (cell < 3)))


def small_groups(a: Grid, b: Grid, y: Grid) -> Grid:
    nodes, weights = special.roots_hermitenorm(60)
    p = special.expit(a + b * nodes)
    return np.log(np.stack([(p ** k * (1 - p) ** (3 - k)) @ weights for k in range(4)], axis=-1))[..., y]


def walking_counts(a: Grid, b: Grid, y: Grid) -> Grid:
    """The walk is summed out on a grid, from its last step back to its start at a."""
    x, columns = np.linspace(-8, 9, 240), []
    chances = stats.poisson.pmf(y[:, None], np.exp(x))
    for sd in b.ravel():
        step, later = np.exp(normal(x[:, None], x, sd)), np.ones(x.size)
        for chance in chances[:0:-1]:
            later = step @ (later * chance)
        columns.append(np.exp(normal(a[:, 0], x, sd)) @ (later * chances[0]))
    return np.log(np.stack(columns, axis=1)[..., None] + 1e-300)


MODELS = [
    Model("counts", "a ~ Gamma(shape=3, rate=1); b ~ Normal(0, 0.5); observe y ~ Poisson(a * exp(b * x))",
          (stats.gamma(3), stats.norm(0, 0.5)), lambda a, b, rng: rng.poisson(a * np.exp(b * X)),
          lambda a, b, y: y * (np.log(a) + b * X) - a * np.exp(b * X)),
    Model("logistic", "a ~ Normal(0, 1); b ~ Normal(0, 1.5); observe y ~ Bernoulli(logit=a + b * x)",
          (stats.norm(0, 1), stats.norm(0, 1.5)), lambda a, b, rng: rng.binomial(1, special.expit(a + b * X)),
          lambda a, b, y: y * (a + b * X) - np.logaddexp(0, a + b * X)),
    Model("hierarchy", "a ~ Normal(0, 2); b ~ HalfNormal(1); m[1..12] ~ Normal(a, b); observe y ~ Normal(m, 1)",
          (stats.norm(0, 2), stats.halfnorm()), lambda a, b, rng: rng.normal(a, np.hypot(b, 1), X.size),
          lambda a, b, y: normal(y, a, np.hypot(b, 1))),
    Model("mixture", "a ~ Beta(3, 3); b ~ Normal(3, 1); observe y ~ Mixture([a, 1 - a], [Normal(0, 1), Normal(b, 1)])",
          (stats.beta(3, 3), stats.norm(3, 1)), lambda a, b, rng: rng.normal(b * (rng.random(X.size) > a)),
          lambda a, b, y: np.logaddexp(np.log(a) + normal(y, 0, 1), np.log1p(-a) + normal(y, b, 1))),
    Model("autoregression",
          "a ~ Uniform(-1, 1); b ~ LogNormal(0, 0.3); observe y[t in 2..13] ~ Normal(a * y[t - 1], b)",
          (stats.uniform(-1, 2), stats.lognorm(0.3)), autoregression, lambda a, b, y: normal(y[1:], a * y[:-1], b)),
    Model("censored", "a ~ Gamma(shape=8, rate=5); b ~ LogNormal(0, 0.3); observe y ~ Censored(Weibull(a, b), upper=1)",
          (stats.gamma(8, scale=0.2), stats.lognorm(0.3)), lambda a, b, rng: np.minimum(b * rng.weibull(a, X.size), 1),
          lambda a, b, y: (y < 1) * (np.log(a / b) + (a - 1) * np.log(y / b)) - (y / b) ** a),
]
LATENT_MODELS = [
    Model("crossed", "a ~ HalfNormal(1); b ~ HalfNormal(1); u[1..4] ~ Normal(0, a); v[1..3] ~ Normal(0, b)\n"
          "observe y[i in 1..12] ~ Normal(u[ceil(i / 3)] + v[(i - 1) % 3 + 1], 1)",
          (stats.halfnorm(), stats.halfnorm()),
          lambda a, b, rng: rng.normal(np.add.outer(rng.normal(0, a, 4), rng.normal(0, b, 3))).ravel(), crossed),
    Model("small groups",
          "a ~ Normal(0, 1); b ~ HalfNormal(1.5); u[1..12] ~ Normal(a, b); observe y ~ Binomial(3, inv_logit(u))",
          (stats.norm(0, 1), stats.halfnorm(scale=1.5)),
          lambda a, b, rng: rng.binomial(3, special.expit(rng.normal(a, b, X.size))), small_groups),
    Model("walking counts", "a ~ Normal(1, 0.5); b ~ LogNormal(-1.2, 0.3); z[1..12] ~ Normal(0, 1)\n"
          "observe y ~ Poisson(exp(a + b * cumsum(z)))",
          (stats.norm(1, 0.5), stats.lognorm(0.3, scale=np.exp(-1.2))),
          lambda a, b, rng: rng.poisson(np.exp(a + np.cumsum(rng.normal(0, b, X.size)))), walking_counts),
]
QUESTIONS = "query E([a, b]); query P([a, b] < truth)"


def exact_means(model: Model, y: Grid, cells: int = 240) -> list[float]:
    nodes, weights = special.roots_legendre(cells)
    first, second = (np.interp(nodes, [-1, 1], prior.ppf([1e-10, 1 - 1e-10])) for prior in model.priors)
    logs = model.log_likelihood(first[:, None, None], second[None, :, None], y).sum(axis=-1)
    mass = np.exp(logs - logs.max()) * np.outer(weights * model.priors[0].pdf(first),
                                                weights * model.priors[1].pdf(second))
    return [float(mass.sum(axis=1) @ first / mass.sum()), float(mass.sum(axis=0) @ second / mass.sum())]


@dataclass
class Tally:
    ranks: list[float] = field(default_factory=list)  # of a
    covered: list[bool] = field(default_factory=list)
    flagged: int = 0

    def uniformity(self) -> float:
        return float(stats.chisquare(np.histogram(self.ranks, 10, (0, 1))[0]).pvalue)


def calibrate(model: Model, seeds: int, samplers: tuple[str, ...] = SAMPLERS) -> dict[str, Tally]:
    tallies = {sampler: Tally() for sampler in samplers}
    with tempfile.TemporaryDirectory() as name:
        folder, exact = Path(name), []
        (folder / "model.bmod").write_text(f"data x, y, truth, number\nset seed = number\n{model.script}\n{QUESTIONS}")
        for seed in range(seeds):
            rng = np.random.default_rng([seed, *model.name.encode()])
            a, b = (float(prior.rvs(random_state=rng)) for prior in model.priors)
            y = model.simulate(a, b, rng)
            exact.append(exact_means(model, y))
            # Under one seed for all, the fits of like data would err alike.
            data = {"x": X.tolist(), "y": y.tolist(), "truth": [a, b], "number": seed + 1}
            (folder / f"{seed}.json").write_text(json.dumps(data))
        for sampler, tally in tallies.items():
            command = [BMOD, "batch", "model.bmod", *(f"{seed}.json" for seed in range(seeds)), "--method", sampler]
            lines = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout.splitlines()
            for line, truth in zip(lines, exact, strict=True):
                means, ranks = json.loads(line)["queries"]
                tally.ranks.append(ranks["value"][0])
                tally.flagged += not means["reliable"]
                if means["reliable"]:
                    tally.covered += list(np.abs(np.subtract(means["value"], truth)) <= 2 * np.array(means["error"]))
    return tallies


def main(seeds: int = 200) -> None:
    results = {model.name: calibrate(model, seeds) for model in MODELS}
    results |= {model.name: calibrate(model, seeds, ("latent",)) for model in LATENT_MODELS}
    print_heading("sampler", "model", "p of uniform ranks", "within two errors", "flagged")
    for sampler in (*SAMPLERS, "latent"):
        tallies = {name: result[sampler] for name, result in results.items() if sampler in result}
        tallies["**all**"] = Tally([rank for tally in tallies.values() for rank in tally.ranks],
                                   [hit for tally in tallies.values() for hit in tally.covered],
                                   sum(tally.flagged for tally in tallies.values()))
        for name, tally in tallies.items():
            print_row(sampler, name, f"{tally.uniformity():.2f}", f"{np.mean(tally.covered):.1%}", tally.flagged)
