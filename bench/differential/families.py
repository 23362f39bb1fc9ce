"""The families, as bmod spells them, as SciPy has them, and as log densities that are quick on a large grid."""

from dataclasses import dataclass
from typing import Any, Callable, Optional

import numpy as np
from numpy import exp, log, log1p, logaddexp, pi
from scipy import stats
from scipy.special import betaln, expit, gammaln, i0e, log_ndtr, xlog1py, xlogy

Array = Any  # or a number
Formula = Callable[..., Array]


@dataclass(frozen=True)
class Family:
    spelling: str
    scipy: Callable[..., Any]
    log_density: Formula  # of a value within the support, and the parameters
    log_survival: Optional[Formula] = None


def where(allowed: Array, logs: Array) -> Array:
    return np.where(allowed, logs, -np.inf)


def log_choose(n: Array, k: Array) -> Array:
    return where((k >= 0) & (k <= n), -log1p(n) - betaln(np.abs(n - k) + 1, np.abs(k) + 1))


def log_rising(base: Array, count: Array) -> Array:
    return np.where(count > 0, gammaln(count) - betaln(base, count), 0)


def normal(x: Array, mean: Array, sd: Array) -> Array:
    return where(sd > 0, -0.5 * ((x - mean) / sd) ** 2 - log(sd * np.sqrt(2 * pi)))  # an sd may underflow


def student(x: Array, df: Array, loc: Array, scale: Array) -> Array:
    return -(df + 1) / 2 * log1p(((x - loc) / scale) ** 2 / df) - (log(scale * np.sqrt(df)) + betaln(df / 2, 0.5))


def logistic(x: Array, loc: Array, scale: Array) -> Array:
    z = np.abs(x - loc) / scale
    return -z - 2 * log1p(exp(-z)) - log(scale)


def gamma(x: Array, shape: Array, rate: Array) -> Array:
    return shape * log(rate) - gammaln(shape) + (shape - 1) * log(x) - rate * x


def triangular(x: Array, low: Array, mode: Array, high: Array) -> Array:
    return log(2 / (high - low) * np.minimum((x - low) / (mode - low), (high - x) / (high - mode)))


def negative_binomial(x: Array, mean: Array, r: Array) -> Array:
    return -log(x + r) - betaln(r, x + 1) - r * log1p(mean / r) - xlog1py(x, r / mean)


FAMILIES = {family.spelling.partition("(")[0]: family for family in [
    Family("Normal({}, {})", stats.norm, normal, lambda x, m, s: log_ndtr((m - x) / s)),
    Family("StudentT({}, {}, {})", stats.t, student),
    Family("Cauchy({}, {})", stats.cauchy, lambda x, m, s: student(x, 1, m, s),
           lambda x, m, s: log(np.arctan2(s, x - m) / pi)),
    Family("Laplace({}, {})", stats.laplace, lambda x, m, s: -np.abs(x - m) / s - log(2 * s)),
    Family("Logistic({}, {})", stats.logistic, logistic, lambda x, m, s: -logaddexp(0, (x - m) / s)),
    Family("Gumbel({}, {})", stats.gumbel_r, lambda x, m, s: (m - x) / s - exp((m - x) / s) - log(s)),
    Family("SkewNormal({}, {}, {})", lambda m, s, a: stats.skewnorm(a, m, s),
           lambda x, m, s, a: log(2) + normal(x, m, s) + log_ndtr(a * (x - m) / s)),
    Family("VonMises({}, {})", lambda m, k: stats.vonmises(k, m),
           lambda x, m, k: -2 * k * np.sin((x - m) / 2) ** 2 - log(2 * pi * i0e(k))),
    Family("Exponential({})", lambda r: stats.expon(scale=1 / r), lambda x, r: log(r) - r * x, lambda x, r: -r * x),
    Family("Gamma({}, rate={})", lambda a, r: stats.gamma(a, scale=1 / r), gamma),
    Family("InverseGamma({}, {})", lambda a, s: stats.invgamma(a, scale=s),
           lambda x, a, s: gamma(1 / x, a, s) - 2 * log(x)),
    Family("ChiSquared({})", stats.chi2, lambda x, df: gamma(x, df / 2, 0.5)),
    Family("LogNormal({}, {})", lambda m, s: stats.lognorm(s, scale=exp(m)),
           lambda x, m, s: normal(log(x), m, s) - log(x), lambda x, m, s: log_ndtr((m - log(x)) / s)),
    Family("Weibull({}, {})", lambda k, s: stats.weibull_min(k, scale=s),
           lambda x, k, s: log(k / x) + k * log(x / s) - exp(k * log(x / s)), lambda x, k, s: -exp(k * log(x / s))),
    Family("Pareto({}, {})", lambda m, a: stats.pareto(a, scale=m),
           lambda x, m, a: where(x >= m, log(a / x) + a * log(m / x))),
    Family("HalfNormal({})", lambda s: stats.halfnorm(scale=s), lambda x, s: log(2) + normal(x, 0, s)),
    Family("HalfCauchy({})", lambda s: stats.halfcauchy(scale=s), lambda x, s: log(2) + student(x, 1, 0, s)),
    Family("HalfStudentT({}, {})", lambda df, s: Folded(df, s),
           lambda x, df, s: log(2) + student(x, df, 0, s)),
    Family("Uniform({}, {})", lambda a, b: stats.uniform(a, b - a),
           lambda x, a, b: where((x >= a) & (x <= b), -log(b - a))),
    Family("Beta({}, {})", stats.beta, lambda x, a, b: xlogy(a - 1, x) + xlog1py(b - 1, -x) - betaln(a, b)),
    Family("Triangular({}, {}, {})", lambda a, m, b: stats.triang((m - a) / (b - a), a, b - a), triangular),
    Family("Bernoulli({})", stats.bernoulli, lambda x, p: log(np.where(x == 1, p, 1 - p))),
    Family("Binomial({}, {})", lambda n, p: stats.binom(np.int64(n), p),
           lambda x, n, p: log_choose(n, x) + xlogy(x, p) + xlog1py(n - x, -p)),
    Family("BetaBinomial({}, {}, {})", lambda n, a, b: stats.betabinom(np.int64(n), a, b),
           lambda x, n, a, b: log_choose(n, x) + betaln(a + x, b + np.abs(n - x)) - betaln(a, b)),
    Family("Poisson({})", stats.poisson, lambda x, r: xlogy(x, r) - r - gammaln(x + 1)),
    Family("Geometric({})", lambda p: stats.geom(p, -1), lambda x, p: log(p) + xlog1py(x, -p)),
    Family("NegativeBinomial(mean={}, dispersion={})", lambda m, r: stats.nbinom(r, r / (r + m)), negative_binomial),
    Family("Hypergeometric({}, {}, {})", lambda *counts: stats.hypergeom(*map(np.int64, counts)),
           lambda x, n, k, d: log_choose(k, x) + log_choose(n - k, d - x) - log_choose(n, d)),
    Family("DiscreteUniform({}, {})", lambda a, b: stats.randint(np.int64(a), np.int64(b) + 1),
           lambda x, a, b: where((x >= a) & (x <= b), -log(b - a + 1))),
    Family("OrderedLogistic({}, [-1, 1])", lambda eta: Ratings(eta),
           lambda x, eta: (x > 1) * -logaddexp(0, 2 * x - 5 - eta) + (x < 3) * -logaddexp(0, eta - 2 * x + 3)
           + (x == 2) * log1p(-exp(-2))),
]}


@dataclass
class Folded:
    """SciPy has no half of a Student's t."""
    df: Array
    scale: Array

    def rvs(self, size: int, random_state: np.random.Generator) -> Array:
        return np.abs(random_state.standard_t(self.df, size)) * self.scale

    def logpdf(self, x: Array) -> Array:
        return log(2) + stats.t.logpdf(x, self.df, 0, self.scale)

    def support(self) -> tuple[float, float]:
        return 0, np.inf


@dataclass
class Ratings:
    """Nor has it an ordered logistic."""
    eta: Array

    def rvs(self, size: int, random_state: np.random.Generator) -> Array:
        return 1 + np.digitize(random_state.logistic(self.eta, 1, size), [-1, 1])

    def logpmf(self, x: Array) -> Array:
        cuts = np.array([-np.inf, -1, 1, np.inf])
        return log(expit(cuts[x] - self.eta) - expit(cuts[x - 1] - self.eta))
