"""Seeded random models of one to three unknowns, each as a script and as a log density."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Callable, Optional, Sequence, TypeVar

import numpy as np
from scipy.special import erfcx, expit, gammaln, log_expit, ndtr, xlogy

from .families import FAMILIES, Array, log_rising, normal, where

Values = Sequence[Array]  # of the unknowns, with three axes each; the rows of the data go on an axis before those
Item = TypeVar("Item")
INF = float("inf")


def rounded(value: float, unit: Optional[float] = None) -> float:
    return round(float(value), 3 - int(np.floor(np.log10(abs(unit or value or 1)))))


def spelt(value: Array) -> str:
    return f"[{', '.join(map(spelt, value))}]" if np.ndim(value) else repr(float(value)).removesuffix(".0")


def as_rows(values: Array) -> Array:
    return np.expand_dims(values, (1, 2, 3)).astype(float)


@dataclass
class Term:
    text: str
    at: Callable[[Values], Array]
    logit: Optional["Term"] = None  # of a chance


def term(value: Any) -> Term:
    return value if isinstance(value, Term) else Term(spelt(value), lambda _: value)


def combine(spelling: str, function: Callable[..., Array], *parts: Any) -> Term:
    terms = [term(part) for part in parts]
    return Term(spelling.format(*(t.text for t in terms)), lambda values: function(*(t.at(values) for t in terms)))


@dataclass
class Law:
    text: str
    log_density: Callable[[Array, Values], Array]


def law(name: str, *parameters: Any) -> Law:
    family, terms = FAMILIES[name], [term(parameter) for parameter in parameters]
    return Law(family.spelling.format(*(t.text for t in terms)),
               lambda x, values: family.log_density(x, *(t.at(values) for t in terms)))


def by_logit(name: str, others: Sequence[Any], logit: Term, text: str) -> Law:
    """A count of successes or failures, whose chance may round to 1: its law at a chance of a half, tilted."""
    fair = law(name, *others, 0.5)

    def log_density(x: Array, values: Values) -> Array:
        trials = term(others[0]).at(values) if others else 1
        successes, failures = (1, x) if name == "Geometric" else (x, trials - x)
        eta = logit.at(values)
        return (fair.log_density(x, values) + successes * (log_expit(eta) + np.log(2))
                + failures * (log_expit(-eta) + np.log(2)))

    return Law(text, log_density)


def mixture(share: Term, first: Law, second: Law) -> Law:
    return Law(f"Mixture([{share.text}, 1 - ({share.text})], [{first.text}, {second.text}])",
               lambda x, v: np.logaddexp(np.log(share.at(v)) + first.log_density(x, v),
                                         np.log1p(-share.at(v)) + second.log_density(x, v)))


@dataclass
class Unknown:
    name: str
    truth: float  # it made the data
    unit: float
    prior: Law
    low: float = -INF
    high: float = INF
    landmarks: list[float] = field(default_factory=list)  # where there may be a peak
    corners: list[float] = field(default_factory=list)  # where there may be a kink or a jump
    points: Optional[Array] = None  # of a discrete one


class Model:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.unknowns: list[Unknown] = []
        self.exponents: list[Term] = []
        self.room = self.pick([1] * 3 + [2] * 4 + [3] * 3)
        self.size = self.pick([1, 2, 3, 5, 8, 20, 200][:(7, 6, 5)[self.room - 1]])
        self.has_twin_peaks = self.has_hierarchy = False
        self.unit = 10.0 ** self.pick([0, 0, 0, 0, 1, 2, -2, 6, -6, 9])
        self.x = as_rows(np.round(self.rng.normal(self.pick([0, 0, 1]), 1, self.size), 2))
        self.likelihood, self.y = self.pick(
            [self.measurements] * 7 + [self.sizes, self.counts] * 4 + [self.vectors, self.event])()

    def script(self) -> str:
        said = self.likelihood.text
        lines = [f"x = {spelt(self.x[:, 0, 0, 0])}"] if re.search(r"\bx\b", said) else []
        lines += [f"{unknown.name} ~ {unknown.prior.text}" for unknown in self.unknowns]
        lines += [f"y = {spelt(self.y[:, 0, 0, 0])}", f"observe y ~ {said}"] if self.size else [f"observe {said}"]
        return "\n".join(lines)

    def log_prior(self, values: Values) -> Array:
        return sum(unknown.prior.log_density(value, values) for unknown, value in zip(self.unknowns, values))

    def log_likelihood(self, values: Values, without: Optional[int] = None) -> Array:
        rows = self.likelihood.log_density(self.y, values)
        return (rows if without is None else np.delete(rows, without, axis=0)).sum(axis=0)

    def is_proper(self) -> bool:
        return not any(unknown.prior.text.startswith("Flat") for unknown in self.unknowns)

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self.rng.integers(len(items)))]

    def between(self, low: float, high: float) -> float:
        return rounded(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def takes(self, chance: float) -> bool:
        """Whether to spend one of the unknowns here."""
        taken = self.room > 0 and self.rng.random() < chance
        self.room -= taken
        return taken

    # Unknowns and their priors.

    def declare(self, truth: float, unit: float, prior: Law, low: float = -INF, high: float = INF,
                landmarks: Sequence[float] = (), corners: Sequence[float] = (), points: Array = None) -> Term:
        place = len(self.unknowns)
        self.unknowns.append(Unknown("abc"[place], truth, unit, prior, low, high, [truth, *landmarks], [*corners],
                                     points))
        return Term("abc"[place], lambda values: values[place])

    def stance(self) -> str:
        return self.pick(["agrees", "agrees", "conflicts", "vague"])

    def real(self, truth: float, unit: float) -> Term:
        stance = self.stance()
        width = rounded(unit * (self.between(30, 1e5) if stance == "vague" else self.between(0.3, 3)))
        away = self.between(4, 40) * self.pick([-1, 1]) if stance == "conflicts" else self.rng.normal(0, 0.7)
        centre = rounded(truth + away * width, width)
        low, high, other = (rounded(centre + k * width, width) for k in (-2, 3, 9))
        bell, marks = law("Normal", centre, width), [centre - width, centre, centre + width]
        if self.takes(0.12):
            self.has_hierarchy = True
            prior = (law("Normal", self.real(centre, width), width) if self.rng.random() < 0.5 else
                     law("Normal", centre, self.positive(width)))
            return self.declare(truth, unit, prior, landmarks=marks)
        name = self.pick(["Normal"] * 5 + ["StudentT", "Cauchy", "Laplace", "Logistic", "Gumbel", "SkewNormal",
                                           "Uniform", "Triangular", "Truncated", "Mixture", "Flat"])
        if name in ("Uniform", "Triangular"):
            prior = law(name, low, high) if name == "Uniform" else law(name, low, centre, high)
            return self.declare(truth, unit, prior, low, high, corners=[centre])
        if name == "Truncated":
            kept = np.log(ndtr((high - centre) / width) - ndtr((low - centre) / width))
            prior = Law(f"Truncated({bell.text}, {spelt(low)}, {spelt(high)})",
                        lambda x, _: normal(x, centre, width) - kept)
            return self.declare(truth, unit, prior, low, high)
        if name == "Mixture":
            prior = mixture(term(self.pick([0.5, 0.99])), bell, law("Normal", other, rounded(width / 4)))
            marks += [other - width / 4, other, other + width / 4]
        elif name == "Flat":
            prior = Law("Flat()", lambda x, _: 0 * x)
        else:
            prior = law(name, *{"StudentT": (self.pick([2.5, 4, 7]), centre, width),
                                "SkewNormal": (centre, width, 4)}.get(name, (centre, width)))
        return self.declare(truth, unit, prior, landmarks=marks, corners=[centre] * (name == "Laplace"))

    def positive(self, truth: float) -> Term:
        stance = self.stance()
        factor = {"agrees": self.between(0.5, 2), "conflicts": self.between(8, 100) ** self.pick([-1, 1]),
                  "vague": self.between(30, 1e4)}[stance]
        size = rounded(truth * factor)
        shape = self.pick([0.001, 0.1, 0.5] if stance == "vague" else [1, 2, 3.5, 20])
        name = self.pick(["Gamma"] * 3 + ["InverseGamma", "LogNormal"] * 2 + [
            "Exponential", "Weibull", "Pareto", "HalfNormal", "HalfCauchy", "HalfStudentT", "Uniform", "ChiSquared"])
        parameters = {"Gamma": (shape, rounded(shape / size)), "InverseGamma": (shape, rounded(shape * truth)),
                      "LogNormal": (rounded(np.log(size), 1), 4 if stance == "vague" else self.between(0.1, 1)),
                      "Exponential": (rounded(1 / size),), "Weibull": (self.pick([0.7, 1.5, 4]), size),
                      "Pareto": (rounded(min(size, truth) / 3), self.pick([0.5, 1.5, 3])),
                      "HalfStudentT": (3, size), "Uniform": (0, 3 * size),
                      "ChiSquared": (min(max(size, 0.5), 50),)}.get(name, (size,))
        return self.declare(truth, truth, law(name, *parameters), parameters[0] if name == "Pareto" else 0,
                            3 * size if name == "Uniform" else INF, [size])

    def chance(self, truth: float) -> Term:
        name = self.pick(["Beta"] * 4 + ["Uniform", "Triangular", "Choice"])
        if name == "Choice":
            points, chances = np.array([0.05, 0.3, 0.6, 0.99]), np.array([0.1, 0.6, 0.299, 0.001])
            prior = Law(f"Choice({spelt(points)}, {spelt(chances)})",
                        lambda x, _: np.log(np.interp(x, points, chances)))
            return self.declare(truth, 1, prior, points=points)
        if name == "Beta":
            shapes = self.pick([(1, 1), (0.5, 0.5), (2, 3), (1, 30), (200, 20), (0.1, 1), (5000, 5000)])
            return self.declare(truth, 1, law(name, *shapes), 0, 1, [shapes[0] / sum(shapes)])
        low, high = self.pick([(0, 1), (0.1, 0.6)])
        prior = law(name, low, high) if name == "Uniform" else law(name, low, 0.25, high)
        return self.declare(truth, 1, prior, low, high, corners=[0.25])

    def count(self, truth: int) -> Term:
        mean = rounded((truth + 1) * self.pick([1, 1, 0.1, 3]))
        name, *parameters = self.pick([
            ("Poisson", mean), ("Geometric", rounded(1 / (1 + mean))), ("NegativeBinomial", mean, 3),
            ("DiscreteUniform", 0, 3 * truth + 2), ("Binomial", 2 * truth + 3, self.pick([0.02, 0.5])),
            ("BetaBinomial", 2 * truth + 3, 2, 3), ("Hypergeometric", 200, 60, 2 * truth + 3)])
        high = float(FAMILIES[str(name)].scipy(*parameters).support()[1])
        return self.declare(truth, 1, law(str(name), *parameters), 0, high, points=np.arange(min(high, 1500) + 1))

    # Parameters: a constant, an unknown, or a function of unknowns.

    def location(self, truth: float, unit: float, chance: float = 0.85) -> Term:
        if not self.takes(chance):
            return term(truth)
        form = self.pick(["plain"] * 7 + ["square", "log", "steps", "wave"])
        if form == "square":
            self.has_twin_peaks = True
            root = self.real(1.5, 1)
            self.unknowns[-1].landmarks.append(-1.5)
            base = combine("{} + {} * {}^2", lambda t, u, a: t + u * a ** 2, truth, unit, root)
        elif form == "log":
            base = combine("{} + {} * log({})", lambda t, u, a: t + u * np.log(a), truth, unit, self.positive(2))
        elif form == "steps":
            base = combine("{} + {} * {}", lambda t, u, k: t + u * k, truth, unit, self.count(self.pick([1, 4, 30])))
        elif form == "wave":
            pace = self.declare(self.between(1, 9), 1, law("Uniform", 0, 10), 0, 10, np.linspace(0, 10, 41).tolist())
            self.has_twin_peaks = self.size < 3
            base = combine("{} + {} * sin({} * x)", lambda t, u, w: t + u * np.sin(w * self.x), truth, 3 * unit, pace)
        else:
            base = self.real(truth, unit)
        if self.takes(0.3):
            return combine("{} + {} * x", lambda a, b: a + b * self.x, base, self.real(unit, unit))
        return base

    def scale(self, truth: float, chance: float = 0.85) -> Term:
        if not self.takes(chance):
            return term(truth)
        form = self.pick(["plain"] * 5 + ["variance", "precision", "log"])
        if form == "variance":
            return combine("sqrt({})", np.sqrt, self.positive(truth ** 2))
        if form == "precision":
            return combine("1 / sqrt({})", lambda t: 1 / np.sqrt(t), self.positive(truth ** -2))
        return self.exp(self.real(np.log(truth), 0.5)) if form == "log" else self.positive(truth)

    def exp(self, exponent: Term) -> Term:
        self.exponents.append(exponent)
        return combine("exp({})", np.exp, exponent)

    def shape(self, truth: float, chance: float = 0.6) -> Term:
        return self.positive(truth) if self.takes(chance) else term(truth)

    def rate(self, truth: float) -> Term:
        base = self.scale(truth)
        if self.takes(0.4):
            trend = combine("{} * x", lambda b: b * self.x, self.real(0.5, 0.5))
            return combine("{} * {}", np.multiply, base, self.exp(trend))
        return self.pick([base, base, combine("{} * (1 + x^2)", lambda a: a * (1 + self.x ** 2), base),
                          combine("{} + {}", np.add, base, truth)])

    def probability(self, truth: float, chance: float = 0.9) -> Term:
        if self.rng.random() < 0.5:
            return self.chance(truth) if self.takes(chance) else term(truth)
        logit = self.location(rounded(np.log(truth / (1 - truth)), 1), 1, chance)
        return replace(combine("inv_logit({})", expit, logit), logit=logit)

    # Likelihoods, with data drawn from them.

    def draw(self, name: str, *parameters: Any) -> Array:
        truths = [unknown.truth for unknown in self.unknowns]
        known = (np.squeeze(term(parameter).at(truths)) for parameter in parameters)
        return np.asarray(FAMILIES[name].scipy(*known).rvs(size=self.size, random_state=self.rng), float)

    def mark(self, y: Array, parameter: Term, is_corner: bool) -> None:
        for unknown in self.unknowns:
            if unknown.name == parameter.text:
                (unknown.corners if is_corner else unknown.landmarks).extend(y.tolist())

    def limited(self, name: str, parameters: Sequence[Any], y: Array) -> tuple[Law, Array]:
        """Now and then the data are censored above, or were only seen above a bound."""
        whole, survival = law(name, *parameters), FAMILIES[name].log_survival
        if survival is None or self.rng.random() < 0.7:
            return whole, as_rows(y)
        bound = float(self.pick(y))
        tail = combine("", survival, bound, *parameters).at
        if self.rng.random() < 0.6:
            return Law(f"Censored({whole.text}, upper={spelt(bound)})",
                       lambda x, v: np.where(x < bound, whole.log_density(x, v), tail(v))), as_rows(y.clip(None, bound))
        bound = float(2 * y.min() - np.median(y)) if name in ("Normal", "Cauchy", "Logistic") else rounded(y.min() / 2)
        tail = combine("", survival, bound, *parameters).at

        # Where the tail is tiny, the difference of the logs is all rounding.
        def log_density(x: Array, v: Values) -> Array:
            plain = np.where(tail(v) > -1e9, whole.log_density(x, v) - tail(v), np.nan)
            if name not in ("Normal", "Logistic"):
                return plain
            mean, sd = (term(parameter).at(v) for parameter in parameters)
            z, step = (bound - mean) / sd, (x - bound) / sd
            if name == "Logistic":
                return np.where(z > 0, 2 * log_expit(z + step) - log_expit(z) - step - np.log(sd), plain)
            mills = erfcx(z / np.sqrt(2)) * np.sqrt(np.pi / 2)
            return np.where(z > 0, -step * (z + step / 2) - np.log(sd * mills), plain)

        return Law(f"Truncated({whole.text}, lower={spelt(bound)})", log_density), as_rows(y)

    def measurements(self) -> tuple[Law, Array]:
        name = self.pick(["Normal"] * 5 + ["StudentT", "Cauchy", "Laplace", "Logistic", "Gumbel", "SkewNormal",
                                           "Mixture", "Mixture", "VonMises", "OrderedLogistic"])
        if name == "OrderedLogistic":
            eta = self.location(0.5, 1)
            return law(name, eta), as_rows(self.draw(name, eta))
        if name == "VonMises":
            angle = self.declare(1, 1, law("Uniform", -2, 4), -2, 4) if self.takes(0.8) else term(1)
            concentration = self.shape(self.between(0.5, 50), 1)
            return law(name, angle, concentration), as_rows(np.round(self.draw(name, angle, concentration), 3))
        offset = rounded(self.unit * self.pick([0, 0, 3, -20, 150, 1e6]), self.unit)
        centre, spread = self.location(offset, self.unit), self.scale(self.unit)
        family = "Normal" if name == "Mixture" else name
        parameters: list[Any] = [centre, spread]
        if name == "StudentT":
            parameters.insert(0, self.shape(self.pick([2, 4, 10])))
        if name == "SkewNormal":
            parameters.append(self.real(2, 1) if self.takes(0.6) else 3)
        y = self.draw(family, *parameters)
        y[0] += self.unit * self.pick([0] * 7 + [12])
        if name == "Mixture":
            second = [self.location(rounded(offset + 5 * self.unit, self.unit), self.unit, 0.5), 2 * self.unit]
            share = self.chance(0.6) if self.takes(1) else term(0.6)
            y = np.where(self.rng.random(self.size) < 0.6, y, self.draw("Normal", *second))
        y = np.array([rounded(value, self.unit) for value in y])
        self.mark(y, centre, name == "Laplace")
        if name == "Mixture":
            self.mark(y, term(second[0]), False)
            for unknown in self.unknowns:  # a slope has a ridge wherever it takes a part to a datum
                if any(term(part).text.endswith(f"+ {unknown.name} * x") for part in (centre, second[0])):
                    unknown.landmarks.extend(((y - offset) / self.x.ravel()).tolist())
            return mixture(share, law(family, *parameters), law(family, *second)), as_rows(y)
        return self.limited(name, parameters, y)

    def sizes(self) -> tuple[Law, Array]:
        unit, shape = self.unit, self.between(0.5, 8)
        choices: dict[str, Callable[[], list[Any]]] = {
            "Exponential": lambda: [self.rate(1 / unit)],
            "Gamma": lambda: [self.shape(shape), self.rate(1 / unit)],
            "InverseGamma": lambda: [self.shape(shape), self.scale(unit)],
            "LogNormal": lambda: [self.location(rounded(np.log(unit), 1), 0.3), self.scale(0.5)],
            "Weibull": lambda: [self.shape(shape), self.rate(unit)],
            "Pareto": lambda: [self.shape(unit), self.shape(shape, 1)],
            "Uniform": lambda: [0, self.shape(unit, 1)],
            "Beta": lambda: [self.shape(shape), self.shape(3, 1)],
            "ChiSquared": lambda: [self.shape(shape, 1)],
            "HalfNormal": lambda: [self.rate(unit)],
            "HalfCauchy": lambda: [self.rate(unit)],
            "HalfStudentT": lambda: [self.shape(4), self.scale(unit)]}
        name = self.pick([*choices, "Exponential", "Gamma", "Weibull", "LogNormal"])
        parameters = choices[name]()
        y = np.array([rounded(value) for value in self.draw(name, *parameters)])
        if name in ("Pareto", "Uniform"):
            self.mark(np.array([y.min(), y.max()]), parameters[name == "Uniform"], True)
        return self.limited(name, parameters, y.clip(None, 0.9999) if name == "Beta" else y)

    def counts(self) -> tuple[Law, Array]:
        mean, trials = self.pick([0.1, 2, 2, 30, 1e5]), self.pick([5, 20, 1000, 10 ** 6])
        chance = self.pick([0.002, 0.2, 0.5, 0.9])
        choices: dict[str, Callable[[], list[Any]]] = {
            "Poisson": lambda: [self.rate(mean)],
            "NegativeBinomial": lambda: [self.rate(mean), self.shape(3)],
            "Bernoulli": lambda: [self.probability(chance)],
            "Binomial": lambda: [self.count(12) if self.takes(0.3) else trials, self.probability(chance)],
            "BetaBinomial": lambda: [20, self.shape(2), self.shape(5, 1)],
            "Geometric": lambda: [self.probability(chance)],
            "DiscreteUniform": lambda: [0, self.count(15) if self.takes(1) else 15]}
        name = self.pick([*choices, "Poisson", "Poisson", "Bernoulli", "Binomial"])
        parameters = choices[name]()
        plain, y = law(name, *parameters), self.draw(name, *parameters)
        if logit := term(parameters[-1]).logit:
            plain = by_logit(name, parameters[:-1], logit, plain.text)
        if name not in ("Poisson", "NegativeBinomial") or self.rng.random() < 0.7:
            return plain, as_rows(y)
        share = self.chance(0.3) if self.takes(1) else term(0.3)
        inflated = mixture(share, Law("0", lambda x, _: where(x == 0, 0)), plain)
        return (Law(f"ZeroInflated({share.text}, {plain.text})", inflated.log_density),
                as_rows(y * (self.rng.random(self.size) > 0.3)))

    def vectors(self) -> tuple[Law, Array]:
        name = self.pick(["MvNormal", "MvStudentT", "Multinomial", "DirichletMultinomial"])
        if name.startswith("Mv"):
            share = self.chance(0.8) if self.takes(0.6) else term(0.8)
            centre, spread = self.real(0, self.unit) if self.takes(0.8) else term(0), self.scale(self.unit)
            r = combine("1.8 * {} - 0.9", lambda p: 1.8 * p - 0.9, share)

            def pair(x: Array, values: Values) -> Array:
                m, s, rho = centre.at(values), spread.at(values), r.at(values)
                u, v = (x[..., 0] - m) / s, x[..., 1] / s
                distance = u ** 2 + (v - rho * u) ** 2 / (1 - rho ** 2)
                fall = distance / 2 if name == "MvNormal" else 3.5 * np.log1p(distance / 5)
                return -fall - np.log(2 * np.pi * s ** 2 * np.sqrt(1 - rho ** 2))

            y = np.round(self.rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], self.size), 2) * self.unit
            return Law(f"{name}({'5, ' * (name == 'MvStudentT')}[{centre.text}, 0], "
                       f"({spread.text})^2 * [[1, {r.text}], [{r.text}, 1]])", pair), as_rows(y)
        share = self.chance(0.3) if self.takes(1) else term(0.3)
        weight = self.shape(10) if name == "DirichletMultinomial" else None
        trials = self.pick([1, 10, 5000])

        def genotypes(x: Array, values: Values) -> Array:
            p = share.at(values)
            cells = list(zip(np.moveaxis(x, -1, 0), [p ** 2, 2 * p * (1 - p), (1 - p) ** 2]))
            orders = gammaln(trials + 1) - gammaln(x + 1).sum(axis=-1)
            if weight is None:
                return orders + sum(xlogy(count, chance) for count, chance in cells)
            w = weight.at(values)
            return orders + sum(log_rising(w * chance, count) for count, chance in cells) - log_rising(w, trials)

        chances = "[{0}^2, 2 * {0} * (1 - {0}), (1 - {0})^2]".format(share.text)
        return (Law(f"{name}({trials}, {f'{weight.text} * ' if weight else ''}{chances})", genotypes),
                as_rows(self.rng.multinomial(trials, [0.09, 0.42, 0.49], self.size)))

    def event(self) -> tuple[Law, Array]:
        """No data, but a bound on one unknown."""
        self.room, self.size = self.room - 1, 0
        subject = self.real(0, self.unit) if self.rng.random() < 0.5 else self.positive(self.unit)
        side = self.pick([-1, 1])
        self.mark(np.array([self.unit]), subject, True)
        return (Law(f"{subject.text} {'>' if side > 0 else '<'} {spelt(self.unit)}",
                    lambda x, v: where(side * (subject.at(v) - x) >= 0, 0)), as_rows([self.unit]))


def generate(seed: int) -> Model:
    """A model may come out with no unknown; then another is made."""
    while not (model := Model(seed)).unknowns:
        seed += 10 ** 9
    return model
