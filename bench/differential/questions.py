"""Questions about a model, with the reference's answers."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Callable, Optional

import numpy as np

from .families import Array
from .models import Model, rounded, spelt
from .reference import Posterior, Reference, Untrusted

ASKED = 6  # of each model
WORST_GAP = 1e-4  # between the two grids, in the question's scale
Solver = Callable[[Posterior], Array]


@dataclass
class Question:
    kind: str
    text: str
    scale: float  # of a difference that matters: the posterior's spread, for a question about a place
    value: Optional[Array] = None  # infinite where there is no such moment, and None where the reference is unsure
    error: Array = 0


def least(cost: Callable[[Array], Array], low: float, high: float) -> float:
    for _ in range(4):
        points = np.linspace(low, high, 201)
        k = int(np.argmin(cost(points)))
        low, high = points[max(k - 1, 0)], points[min(k + 1, 200)]
    return (low + high) / 2


def covariance(p: Posterior, first: Array, second: Array) -> float:
    means = p.mean(first), p.mean(second)
    return p.mean((first - means[0]) * (second - means[1])) if np.isfinite(means).all() else np.inf


def correlation(p: Posterior, first: Array, second: Array) -> float:
    spread = float(np.sqrt(covariance(p, first, first) * covariance(p, second, second)))
    return covariance(p, first, second) / spread if spread < np.inf else np.inf


def mode(p: Posterior, place: int) -> float:
    if p.axes[place].is_discrete:
        masses = p.marginal(place)
        if np.sort(masses)[-2] > masses.max() * (1 - 1e-6):
            raise Untrusted("a tie")
        return float(p.axes[place].edges[masses.argmax()])
    curve = p.curve(place)
    chance = least(lambda chances: -curve.density(curve.quantile(chances)), 1e-4, 1 - 1e-4)
    if not 2e-4 < chance < 1 - 2e-4 or p.may_have_pole(place):
        raise Untrusted("a mode at a bound")
    return float(curve.quantile(np.array(chance)))


def shortest(p: Posterior, place: int, level: float) -> Array:
    curve = p.curve(place)
    below = least(lambda chances: curve.quantile(chances + level) - curve.quantile(chances), 1e-6, 1 - level - 1e-6)
    if not 2e-6 < below < 1 - level - 2e-6:
        raise Untrusted("an interval at a bound")
    near = np.array([below, below + (1 - level) * (0.01 if 2 * below < 1 - level else -0.01)])
    if np.ptp(widths := curve.quantile(near + level) - curve.quantile(near)) < 1e-8 * widths[0]:
        raise Untrusted("a tie")

    def imbalance(chances: Array) -> Array:
        return np.abs(np.log(curve.density(curve.quantile(chances)) / curve.density(curve.quantile(chances + level))))

    # Far from 0 the widths are mostly rounding, and ends of equal density say more.
    balanced = least(imbalance, max(below - 1e-4, 1e-6), min(below + 1e-4, 1 - level - 1e-6))
    below = balanced if imbalance(np.array(balanced)) < 1e-7 else below
    return curve.quantile(np.array([below, below + level]))


def conditional(p: Posterior, quantity: Array, place: int, cut: float) -> float:
    if p.mean(quantity) == np.inf:
        raise Untrusted("the condition may cut the tail off")
    return p.below(place, cut, quantity) / p.below(place, cut)


def absolute_risk(p: Posterior, place: int, action: float) -> float:
    miss = p.values[place] - action
    return p.mean(miss) - 2 * p.below(place, action, miss)


def candidates(model: Model, reference: Reference) -> list[tuple[Question, Solver]]:
    i, j = (int(k) for k in np.resize(model.rng.permutation(len(model.unknowns)), 2))
    a, b, axis, fine = model.unknowns[i].name, model.unknowns[j].name, reference.axes[i], reference.fine

    def spread_of(place: int) -> float:
        spread = float(np.ptp(fine.quantile(place, [0.16, 0.84])) / 2 or 1)
        if not np.isfinite(spread):
            raise Untrusted("no quantiles")
        return spread

    def point(place: int, chance: float) -> float:
        return rounded(fine.quantile(place, [chance])[0], spread_of(place) / 100)

    spread, cut, other_cut = spread_of(i), point(i, model.pick([0.21, 0.52, 0.83])), point(j, 0.41)
    rare, chance = point(i, 0.9991), model.pick([0.02, 0.3, 0.95])
    refits: dict[int, list[Reference]] = {}

    def leave_one_out(p: Posterior) -> float:
        if p.fineness not in refits:
            refits[p.fineness] = [Reference(model, row, p.fineness) for row in range(model.size)]
        return sum(p.log_evidence - (r.coarse if p.order == r.coarse.order else r.fine).log_evidence
                   for r in refits[p.fineness])

    rows: list[tuple[bool, str, str, float, Solver]] = [
        (True, "mean", f"E({a})", spread, lambda p: p.mean(p.values[i])),
        (True, "spread", f"SD({a})", spread, lambda p: np.sqrt(covariance(p, p.values[i], p.values[i]))),
        (True, "probability", f"P({a} <= {spelt(cut)})", 1, lambda p: p.below(i, cut)),
        (True, "probability", f"P({a} > {spelt(rare)})", 0.01, lambda p: 1 - p.below(i, rare)),
        (True, "quantile", f"posterior({a}).quantile({chance})", spread, lambda p: p.quantile(i, [chance])),
        (True, "quantile", f"interval({a}, 0.9)", spread, lambda p: p.quantile(i, [0.05, 0.95])),
        (True, "decision", f'bayes({a}, loss="absolute")', spread, lambda p: p.quantile(i, [0.5])),
        (True, "decision", f'risk({a}, {spelt(cut)}, loss="absolute")', spread, lambda p: absolute_risk(p, i, cut)),
        (True, "conditional", f"E({a} | {b} <= {spelt(other_cut)})", spread,
         lambda p: conditional(p, p.values[i], j, other_cut)),
        (True, "transform", f"E(tanh(({a} - {spelt(cut)}) / {spelt(rounded(3 * spread))}))", 1,
         lambda p: p.mean(np.tanh((p.values[i] - cut) / rounded(3 * spread)))),
        (model.is_proper(), "evidence", "log_evidence()", 1, lambda p: p.log_evidence),
        (model.is_proper() and 1 < model.size <= 8 // len(model.unknowns) ** 1.4, "loo", "loo().elpd", 1,
         leave_one_out),
        (not model.has_twin_peaks, "mode", f'bayes({a}, loss="zero_one")', 10 * spread, lambda p: mode(p, i)),
        (i != j, "spread", f"Corr({a}, {b})", 1, lambda p: correlation(p, p.values[i], p.values[j])),
        (i != j, "transform", f"E(({a} - {spelt(cut)}) * ({b} - {spelt(other_cut)}))", spread * spread_of(j),
         lambda p: p.mean((p.values[i] - cut) * (p.values[j] - other_cut)))]
    if not axis.is_discrete:
        has_peak = not model.has_twin_peaks and not any(axis.is_discrete for axis in reference.axes)
        has_best_fit = has_peak and not model.has_hierarchy and model.size > 2 * len(model.unknowns)
        rows += [
            (axis.low >= 0, "transform", f"E(log({a}))", 1, lambda p: p.mean(np.log(p.values[i]))),
            (axis.low == 0, "transform", f"E(1 / {a})", 1 / (cut or 1), lambda p: p.mean(1 / p.values[i])),
            (True, "density", f"posterior({a}).pdf({spelt(cut)})", 1 / spread,
             lambda p: p.curve(i).density(np.float64(cut))),
            (not model.has_twin_peaks, "hdi", f"hdi({a}, 0.8)", 10 * spread, lambda p: shortest(p, i, 0.8)),
            (has_peak and not model.has_hierarchy, "map", f"map({a})", 10 * spread,
             lambda p: p.maximum(lambda v: model.log_prior(v) + model.log_likelihood(v))[i]),
            (has_best_fit, "mle", f"mle({a})", 10 * spread, lambda p: p.maximum(model.log_likelihood)[i])]
    return [(Question(kind, text, scale), solver) for applies, kind, text, scale, solver in rows if applies]


def ask(model: Model, is_thorough: bool = False) -> list[Question]:
    """The mean, and others by lot. Raises Untrusted if the reference cannot do the model at all.

    If it is thorough, the same questions are put to finer references too. The finest gives the values, and the others
    their errors.
    """
    references = [Reference(model)]
    first, *rest = candidates(model, references[0])
    chosen = [first, *(rest[k] for k in model.rng.permutation(len(rest))[:ASKED - 1])]
    for fineness in (2, 3, 5) if is_thorough else ():
        with suppress(Untrusted):
            references.append(Reference(model, fineness=fineness))
    for question, solver in chosen:
        try:
            *others, value = (np.ravel(solver(posterior)) for reference in references
                              for posterior in (reference.coarse, reference.fine))
        except Untrusted:
            continue
        gap = np.max([np.where(other == value, 0, np.abs(other - value)) for other in others], axis=0)
        if is_thorough and (lost := references[-1].mass_near_overflow()) > 1e-12:
            gap = np.maximum(gap, max(lost, WORST_GAP) * question.scale)
        if np.all(gap <= WORST_GAP * question.scale) and "nan" not in question.text:
            question.value, question.error = value, gap
    return [question for question, _ in chosen]
