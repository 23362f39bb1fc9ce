"""Brute-force integration on a product of panels, which are split until each marginal is resolved.

Everything is computed on two grids with no node in common. Their gap is the reference's own error. They share a
span and a survey, so both can miss a thin ridge or a needle: only a reference that is laid out afresh shows that.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Callable, Optional, Sequence

import numpy as np
from scipy.special import expit

from .families import Array
from .models import Model, Unknown, Values

legendre: Any = np.polynomial.legendre  # which has no types

REACH = 150.0  # of a coordinate; so a tail is followed out to e^150 units, and upwards to e^300 in a dispute
MOST_CELLS = 3_000_000


@dataclass
class Effort:
    orders: tuple[int, int]  # nodes in a panel of the coarse grid and of the fine one
    negligible: float  # a fall in log density
    stride: float  # of a first panel, in standard deviations
    roughness: float  # a panel is split if its last two coefficients hold more than this share of the mass


EFFORTS = [Effort((9, 10), 32, 2, 1e-9), Effort((9, 10), 28, 3, 3e-6), Effort((7, 8), 17, 4, 3e-3)]  # by dimension


class Untrusted(Exception):
    """The reference cannot vouch for its result."""


@cache
def rule(order: int) -> tuple[Array, Array, Array]:
    """Nodes, weights, and the matrix that takes values at the nodes to Legendre coefficients.

    An even order is Gauss's rule. An odd one is Lobatto's, which sees a cliff at the very end of a panel; its end nodes
    are drawn in by a hair, to stay on their own side of a jump.
    """
    nodes = legendre.leggauss(order)[0]
    if order % 2:
        nodes = np.array([-1 + 1e-10, *legendre.Legendre.basis(order - 1).deriv().roots(), 1 - 1e-10])
    to_series = np.linalg.inv(legendre.legvander(nodes, order - 1)).T
    return nodes, 2 * to_series[:, 0], to_series


def along(values: Array, place: int) -> Array:
    return np.reshape(values, [-1 if k == place else 1 for k in range(3)])


def others(place: int) -> tuple[int, ...]:
    return tuple(k for k in range(3) if k != place)


class Axis:
    """An unknown in a coordinate u that has no bounds, and in which a power tail falls exponentially."""

    def __init__(self, unknown: Unknown, reach: float) -> None:
        self.unknown, self.low, self.high = unknown, unknown.low, unknown.high
        self.is_discrete = unknown.points is not None
        self.is_bounded = bool(np.isfinite(self.high))
        self.ends = (-2 * REACH if self.low == 0 else -34 if self.is_bounded else -REACH,
                     34 if self.is_bounded else reach)
        self.corners = self.inside(unknown.corners)
        start = self.inside([unknown.truth]).sum()
        ladder = np.array([0, 0.5, 1.5, 3, 6, 12, 24, 48, 96, 192])
        self.edges: Array = unknown.points if self.is_discrete else np.unique(np.concatenate(
            [start - ladder, start + ladder, self.ends, self.inside(unknown.landmarks), self.corners]).clip(*self.ends))
        self.first_edges = self.edges

    def divide(self, parts: int) -> None:
        if not self.is_discrete:
            places = np.arange(len(self.edges))
            self.edges = np.interp(np.arange(places[-1] * parts + 1) / parts, places, self.edges)

    def inside(self, values: Sequence[float]) -> Array:
        return self.coordinate(np.array([x for x in values if self.low < x < self.high]))

    def coordinate(self, x: Array) -> Array:
        if self.is_discrete:
            return x
        if np.isfinite(self.low):
            return np.log((x - self.low) / (self.high - x if self.is_bounded else 1))
        return np.arcsinh((x - self.unknown.truth) / self.unknown.unit)

    def value(self, u: Array) -> Array:
        if self.is_discrete:
            return u
        if np.isfinite(self.low):
            return self.low + ((self.high - self.low) * expit(u) if self.is_bounded else np.exp(u))
        return self.unknown.truth + self.unknown.unit * np.sinh(u)

    def slope(self, u: Array) -> Array:
        if self.is_discrete:
            return np.ones_like(u)
        if np.isfinite(self.low):
            return (self.high - self.low) * expit(u) * expit(-u) if self.is_bounded else np.exp(u)
        return self.unknown.unit * np.cosh(u)

    def nodes(self, order: int) -> tuple[Array, Array]:
        if self.is_discrete:
            return self.edges, np.ones_like(self.edges)
        nodes, weights, _ = rule(order)
        halves = np.diff(self.edges)[:, None] / 2
        return (self.edges[:-1, None] + halves * (1 + nodes)).ravel(), (halves * weights).ravel()

    def emphases(self, u: Array, centre: float) -> list[Array]:
        """What a question may multiply the density by; the grid must hold the mass of each product."""
        x = self.value(u)
        return [np.ones_like(x), np.hypot(x - centre, 1e-9 * self.unknown.unit), (x - centre) ** 2,
                *([1 / x] if self.low == 0 and not self.is_discrete else [])]


class Curve:
    """A function of one coordinate, as a polynomial on each panel."""

    def __init__(self, axis: Axis, masses: Array, order: int) -> None:
        self.axis, self.edges, self.halves = axis, axis.edges, np.diff(axis.edges) / 2
        self.series = (masses / axis.nodes(order)[1]).reshape(-1, order) @ rule(order)[2]
        self.integrals = legendre.legint(self.series, lbnd=-1, axis=1) * self.halves[:, None]
        self.before = np.concatenate([[0], np.cumsum(masses.reshape(-1, order).sum(axis=1))])

    def at(self, u: Array) -> tuple[Array, Array]:
        """The function, and its integral up to u."""
        k = (np.searchsorted(self.edges, u) - 1).clip(0, len(self.halves) - 1)
        t = ((u - self.edges[k]) / self.halves[k] - 1).clip(-1, 1)
        return (legendre.legval(t, self.series[k].T, tensor=False),
                self.before[k] + legendre.legval(t, self.integrals[k].T, tensor=False))

    def density(self, x: Array) -> Array:
        u = self.axis.coordinate(x)
        return self.at(u)[0] / self.axis.slope(u)

    def quantile(self, chances: Array) -> Array:
        table = np.interp(np.arange(0, len(self.halves) + 0.01, 1 / 32), np.arange(len(self.edges)), self.edges)
        u = np.interp(chances, np.maximum.accumulate(self.at(table)[1]), table)
        for _ in range(4):
            density, below = self.at(u)
            u = u - (below - chances) / density
        return self.axis.value(np.where(np.abs(self.at(u)[1] - chances) < 1e-10, u, np.nan))


class Posterior:
    def __init__(self, reference: "Reference", order: int) -> None:
        self.axes, self.order, self.fineness = reference.axes, order, reference.fineness
        nodes, weights = zip(*(axis.nodes(order) for axis in self.axes))
        if np.prod([len(u) for u in nodes]) > reference.most_cells:
            raise Untrusted("too many cells")
        self.nodes = [along(u, k) for k, u in enumerate(nodes)]
        self.values = [axis.value(u) for axis, u in zip(self.axes, self.nodes)]
        self.exponents = [exponent.at(self.values) for exponent in reference.model.exponents]
        logs = reference.log_density(self.nodes)
        self.mass = np.exp(logs - logs.max())
        for k, weight in enumerate(weights):
            self.mass *= along(weight, k)
        self.log_evidence = float(logs.max() + np.log(self.mass.sum()))
        self.mass /= self.mass.sum()
        if not np.isfinite(self.log_evidence):
            raise Untrusted("no finite mass")

    def marginal(self, place: int, factor: Array = 1) -> Array:
        return (self.mass * factor).sum(axis=others(place))

    def curve(self, place: int, factor: Array = 1) -> Curve:
        return Curve(self.axes[place], self.marginal(place, factor), self.order)

    def below(self, place: int, cut: float, factor: Array = 1) -> float:
        axis = self.axes[place]
        if axis.is_discrete:
            return float(self.marginal(place, factor)[axis.edges <= cut].sum())
        return float(self.curve(place, factor).at(axis.coordinate(np.float64(cut)))[1])

    def quantile(self, place: int, chances: Array) -> Array:
        if not self.axes[place].is_discrete:
            return self.curve(place).quantile(np.asarray(chances))
        below = np.cumsum(self.marginal(place))
        if np.abs(np.subtract.outer(below, chances)).min() < 1e-9:
            raise Untrusted("a tie")
        return self.axes[place].edges[np.searchsorted(below, chances)]

    def may_have_pole(self, place: int) -> bool:
        """Whether the density still rises between the two nodes that are nearest a bound."""
        axis = self.axes[place]
        nodes, weights = axis.nodes(self.order)
        heights = self.marginal(place) / weights / axis.slope(nodes)
        return any(np.isfinite(bound) and heights[end] > 1.0001 * heights[inner]
                   for bound, end, inner in ((axis.low, 0, 1), (axis.high, -1, -2)))

    def mean(self, quantity: Array) -> float:
        """Infinite, whatever its sign, if the integrand does not fall off at an end of the reach."""
        sizes = self.mass * np.abs(quantity)
        for place, axis in enumerate(self.axes):
            heights = sizes.sum(axis=others(place)) / axis.nodes(self.order)[1] / (sizes.sum() or 1)
            if axis.is_discrete:
                if axis.edges[-1] < axis.high and axis.low == 0 and heights[-1] > 1e-10:
                    raise Untrusted("a long sum")
                continue
            for end, inner in ((0, 1), (-1, -2)):
                if axis.edges[end] == axis.ends[end] and heights[end] > 1e-8:
                    if heights[end] < max(1e-3, heights[inner] * (1 - 1e-9)):
                        raise Untrusted("a long tail")
                    return np.inf
        near_overflow = ((sizes * (np.abs(e) > 600)).sum() for e in self.exponents)
        if self.fineness > 1 and np.ndim(quantity) and max(near_overflow, default=0) > 1e-6 * sizes.sum():
            raise Untrusted("a tail that an overflow cuts off")
        return float((self.mass * quantity).sum())

    def maximum(self, log_density: Callable[[Values], Array]) -> Array:
        """By differential evolution, from points of the posterior and round the truth. It must be a single point."""
        rng, size = np.random.default_rng([self.order, self.fineness]), 40
        cells = np.unravel_index(rng.choice(self.mass.size, size, p=self.mass.ravel()), self.mass.shape)
        crowd = np.array([u.ravel()[cell] for u, cell in zip(self.nodes, cells)])
        crowd[:, ::2] = [[axis.inside([axis.unknown.truth]).sum()] for axis in self.axes]
        crowd += rng.normal(0, 0.3, crowd.shape) * (np.arange(size) % 4 == 0)

        def values(points: Array) -> list[Array]:
            return [axis.value(along(u, 0)) for axis, u in zip(self.axes, points)]

        def height(points: Array) -> Array:
            return np.fmax(log_density(values(points)).ravel(), -np.inf)

        if self.fineness > 1:  # the highest peak may hold no mass
            scattered = np.array([rng.choice(axis.first_edges, 200_000) + rng.normal(0, 0.3, 200_000)
                                  for axis in self.axes])
            crowd[:, :size // 2] = scattered[:, np.argsort(-height(scattered))[:size // 2]]
        heights = height(crowd)
        for step in range(60 * len(self.axes) + 20):
            base, plus, minus = rng.integers(size, size=(3, size))
            base = heights.argmax() if step > 25 * len(self.axes) else np.arange(size)
            trial = crowd[:, base].reshape(len(crowd), -1) + rng.uniform(0.3, 1) * (crowd[:, plus] - crowd[:, minus])
            tried = height(trial)
            crowd, heights = np.where(tried > heights, trial, crowd), np.maximum(tried, heights)
        best = crowd[:, [heights.argmax()]]
        steps = 0.01 * np.concatenate([np.eye(len(best)), -np.eye(len(best))], axis=1)
        if not np.all(height(best + steps) < heights.max() - 1e-9) or np.abs(best).max() > 50:
            raise Untrusted("no single maximum inside the bounds")
        return np.ravel(values(best))


class Reference:
    def __init__(self, model: Model, without: Optional[int] = None, fineness: int = 1) -> None:
        self.model, self.without, self.fineness = model, without, fineness
        self.most_cells = MOST_CELLS * min(fineness ** 2, 10)
        self.axes = [Axis(unknown, REACH * min(fineness, 2)) for unknown in model.unknowns]
        effort = EFFORTS[max(sum(not axis.is_discrete for axis in self.axes) - 1, 0)]
        self.effort = replace(effort, stride=effort.stride / fineness, roughness=effort.roughness / fineness ** 3)
        coarse, fine = self.effort.orders
        for axis in self.axes:
            axis.divide(fineness ** 2)
        self.lay_panels(self.survey())
        self.coarse = Posterior(self, coarse)
        for _ in range(40):
            if not any([self.refine(place) for place in range(len(self.axes))]):
                break
            self.coarse = Posterior(self, coarse)
        else:
            raise Untrusted("the panels have not settled")
        self.fine = Posterior(self, fine)
        if self.fine.mean(1) == np.inf or abs(self.fine.log_evidence - self.coarse.log_evidence) > 1e-4:
            raise Untrusted("the evidence has not settled")

    def mass_near_overflow(self) -> float:
        """The share where an exp is about to leave the range of doubles, which cuts the density off."""
        return max(((self.fine.mass * (np.abs(e) > 600)).sum() for e in self.fine.exponents), default=0.0)

    def log_density(self, nodes: Values) -> Array:
        values = [axis.value(u) for axis, u in zip(self.axes, nodes)]
        logs = self.model.log_prior(values) + sum(np.log(axis.slope(u)) for axis, u in zip(self.axes, nodes))
        logs = logs + self.model.log_likelihood(values, self.without)
        return np.where(logs < np.inf, logs, -np.inf)

    def survey(self) -> Array:
        """Closes in on each peak of each axis's profile, and gives the log density at the edges."""
        for _ in range(30):
            if np.prod([len(axis.edges) for axis in self.axes]) > self.most_cells:
                break
            logs, is_settled = self.log_density([along(axis.edges, k) for k, axis in enumerate(self.axes)]), True
            for place, axis in enumerate(self.axes):
                if axis.is_discrete:
                    continue
                profile, u = logs.max(axis=others(place)), axis.edges
                left, middle, right = profile[:-2], profile[1:-1], profile[2:]
                peaks = 1 + np.flatnonzero((middle >= left) & (middle >= right) & (middle > -np.inf))
                peaks = peaks[np.argsort(-profile[peaks])[:24 * self.fineness // len(self.axes) ** 2]]
                added = [u[k] + (u[j] - u[k]) * share for k in peaks for j in (k - 1, k + 1) for share in (0.15, 0.5)
                         if profile[k] - profile[j] > 1.5 and abs(u[j] - u[k]) > 1e-10
                         and (profile[j] > -np.inf or u[k] not in axis.corners)]
                axis.edges = np.union1d(u, added)
                is_settled &= not added
            if is_settled and logs.max() > -np.inf:
                return logs
        raise Untrusted("the peaks were not found")

    def lay_panels(self, logs: Array) -> None:
        """Keeps the span that matters, with an edge wherever the density has changed by some standard deviations."""
        top = np.unravel_index(logs.argmax(), logs.shape)
        self.centres = [float(axis.value(axis.edges[k])) for axis, k in zip(self.axes, top)]
        depth = logs.max() - logs
        for place, axis in enumerate(self.axes):
            for emphasis in axis.emphases(axis.edges, self.centres[place]):
                stressed = logs + along(np.log(emphasis + 1e-300), place)
                depth = np.minimum(depth, stressed.max() - stressed)
        for place, axis in enumerate(self.axes):
            depths = depth.min(axis=others(place))
            live = np.flatnonzero(depths < self.effort.negligible)
            first, last = max(live[0] - 1, 0), min(live[-1] + 1, len(depths) - 1)
            plain = logs.max() - logs.max(axis=others(place))
            scores = np.sqrt(2 * np.minimum([depths, plain], self.effort.negligible))
            path = np.concatenate([[0], np.abs(np.diff(scores)).max(axis=0).cumsum()])
            kept = [first]
            for k in range(first + 1, last):
                is_far = path[k + 1] - path[kept[-1]] > self.effort.stride
                if axis.is_discrete or is_far or axis.edges[k] in axis.corners:
                    kept.append(k)
            axis.edges = axis.edges[[*kept, last]]

    def refine(self, place: int) -> bool:
        """Halves the rough panels, and adds one beyond an end that has mass: the survey may miss a thin ridge."""
        axis = self.axes[place]
        if axis.is_discrete:
            return False
        edges, masses, added = axis.edges, self.coarse.marginal(place), []
        for emphasis in axis.emphases(self.coarse.nodes[place].ravel(), self.centres[place]):
            curve = Curve(axis, masses * emphasis, self.coarse.order)
            shares = np.abs(curve.series[:, -2:]).sum(axis=1) * curve.halves / curve.before[-1]
            added += list((edges[:-1] + curve.halves)[shares > self.effort.roughness])
            for end, outward in ((0, -1), (-1, 1)):
                if (masses * emphasis)[end] > np.exp(-self.effort.negligible) * curve.before[-1]:
                    added.append(np.clip(edges[end] + outward * 4 * curve.halves[end], *axis.ends))
        if len(edges) > 400 * self.fineness:
            raise Untrusted("too many panels")
        axis.edges = np.union1d(edges, added)
        return len(axis.edges) > len(edges)
