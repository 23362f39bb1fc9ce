#include "stdlib/distributions/numerics/incomplete.hpp"

#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/owens_t.hpp>
#include <cmath>
#include <numbers>

#include "lang/numeric/boost_policy.hpp"

namespace bmod {
namespace {

using special::log_sqrt_two_pi;
using special::stirling_remainder;

constexpr double least_trusted = 1e-280;    // a tail below this is found again in logs
constexpr double largest_for_boost = 1e4;   // beyond this shape its prefactors lose digits
constexpr double nearly_normal_from = 1e8;  // from this shape on, the r* approximation is exact to rounding
constexpr int most_terms = 1'000'000;

double complement(double log_p) { return apply(Op::log1mexp, log_p); }
double times_or_zero(double a, double b) { return apply(Op::times_or_zero, a, b); }

// x log(x / m) + m - x, without the cancellation (Loader's method).
double deviance(double x, double m) {
  if (!(std::abs(x - m) < 0.1 * (x + m))) return x * (std::log(x) - std::log(m)) + m - x;
  const double v = (x - m) / (x + m);
  double total = (x - m) * v, power = 2 * x * v;
  for (int j = 3; j < 21; j += 2) {
    power *= v * v;
    total += power / j;
  }
  return total;
}

double log_gamma_density(double a, double x) {
  if (std::isinf(x)) return -infinity;
  const double k = a - 1;
  if (k < special::stirling_from) return times_or_zero(k, std::log(x)) - x - special::lgamma(a);
  return -stirling_remainder(k) - deviance(k, x) - log_sqrt_two_pi - std::log(k) / 2;
}

// Barndorff-Nielsen's r*: the lower tail is that of a standard Normal at this point.
double normal_equivalent(double half_deviance, double score, double skewness) {
  const double r = std::copysign(std::sqrt(2 * half_deviance), score);
  if (std::isinf(r)) return r;
  return r + (std::abs(r) < 1e-4 ? skewness / 6 : std::log(score / r) / r);
}

// first + a(1) / (b(1) + a(2) / (b(2) + ...)) by Lentz's method, where term(n) gives a(n) and b(n).
template <typename Term>
double continued_fraction(double first, Term term) {
  const auto nonzero = [](double x) { return x == 0 ? 1e-300 : x; };
  double value = nonzero(first), c = value, d = 0;
  for (int n = 1; n < most_terms; ++n) {
    const auto [a, b] = term(static_cast<double>(n));
    d = 1 / nonzero(b + a * d);
    c = nonzero(b + a / c);
    value *= c * d;
    if (!(std::abs(c * d - 1) > 4e-16)) return value;
  }
  return not_a_number;
}

// The tail on x's own side of the mean, by a series below it and a continued fraction above.
double log_near_gamma_tail(double a, double x, Tail side) {
  const double log_factor = log_gamma_density(a, x) + std::log(x);
  if (side == Tail::upper) {
    return log_factor -
           std::log(continued_fraction(x + 1 - a, [&](double n) { return std::pair(n * (a - n), x + 1 - a + 2 * n); }));
  }
  double term = 1, total = 1;
  for (int n = 1; n < most_terms && term > 1e-17 * total; ++n) total += term *= x / (a + n);
  return log_factor + std::log(total / a);
}

// For x below the mean, where the fraction converges quickly. This form of it (DiDonato and Morris) does not cancel.
double log_near_beta_cdf(double a, double b, double x, double y) {
  const double gap = a * y - b * x + 1;
  const double fraction = continued_fraction(a * gap / (a + 1), [&](double m) {
    const double step = a + 2 * m - 1, shared = m * (b - m) * x / step;
    return std::pair((a + m - 1) * (a + b + m - 1) * shared * x / step,
                     m + shared + (a + m) * (gap + m * (1 + y)) / (step + 2));
  });
  return special::log_beta_density(a, b, x, y) + std::log(x) + std::log(y) - std::log(fraction);
}

const Special gamma_density_special{"log_gamma_density", [](const double* x) { return log_gamma_density(x[0], x[1]); },
                                    [](const Expr& f, std::size_t k) {
                                      return k == 0 ? log(f.arg(1)) - digamma(f.arg(0))
                                                    : bmod::times_or_zero(f.arg(0) - 1, 1 / f.arg(1)) - 1;
                                    }};

const Special beta_density_special{"log_beta_density",
                                   [](const double* x) { return special::log_beta_density(x[0], x[1], x[2], x[3]); },
                                   [](const Expr& f, std::size_t k) {
                                     if (k >= 2) return bmod::times_or_zero(f.arg(k - 2) - 1, 1 / f.arg(k));
                                     return log(f.arg(k + 2)) - digamma(f.arg(k)) + digamma(f.arg(0) + f.arg(1));
                                   }};

Expr gamma_hazard(const Expr& f) { return exp(bmod::log_gamma_density(f.arg(0), f.arg(1)) - f); }

const Special gamma_cdf_special{"log_gamma_cdf",
                                [](const double* x) { return special::log_gamma_tail(x[0], x[1], Tail::lower); },
                                [](const Expr& f, std::size_t k) { return k == 1 ? gamma_hazard(f) : Expr(); },
                                {-infinity, 0}};

const Special gamma_sf_special{"log_gamma_sf",
                               [](const double* x) { return special::log_gamma_tail(x[0], x[1], Tail::upper); },
                               [](const Expr& f, std::size_t k) { return k == 1 ? -gamma_hazard(f) : Expr(); },
                               {-infinity, 0}};

// The whole derivative is charged to x, and none to y.
const Special beta_cdf_special{
    "log_beta_cdf",
    [](const double* x) { return special::log_beta_cdf(x[0], x[1], x[2], x[3]); },
    [](const Expr& f, std::size_t k) {
      return k == 2 ? exp(call(beta_density_special, f->args) - f) : k == 3 ? Expr(0.0) : Expr();
    },
    {-infinity, 0}};

const Special student_cdf_special{
    "log_student_cdf",
    [](const double* x) { return special::log_student_cdf(x[0], x[1]); },
    [](const Expr& f, std::size_t k) { return k == 1 ? exp(log_student_density(f.arg(0), f.arg(1)) - f) : Expr(); },
    {-infinity, 0}};

}  // namespace

namespace special {

double log_beta_density(double a, double b, double x, double y) {
  const double j = a - 1, k = b - 1, n = j + k;
  if (std::min(j, k) < stirling_from) {
    const double log_x = y < 0.5 ? std::log1p(-y) : std::log(x), log_y = x < 0.5 ? std::log1p(-x) : std::log(y);
    return times_or_zero(j, log_x) + times_or_zero(k, log_y) - lbeta(a, b);
  }
  return stirling_remainder(n) - stirling_remainder(j) - stirling_remainder(k) - deviance(j, n * x) -
         deviance(k, n * y) + std::log(n / j / k) / 2 - log_sqrt_two_pi + std::log1p(n);
}

double log_binomial_mass(double k, double n, double p, double q) {
  return log_beta_density(k + 1, n - k + 1, p, q) - std::log1p(n);
}

double log_beta_cdf(double a, double b, double x, double y) {
  if (!(a > 0 && b > 0 && a + b < infinity && x >= 0 && y >= 0)) return not_a_number;
  if (x == 0 || y == 0) return x == 0 ? -infinity : 0;
  const double n = a + b, smaller = std::min(a, b), excess = b * x - a * y;
  if (smaller > nearly_normal_from) {
    return log_normal_cdf(normal_equivalent(deviance(a, n * x) + deviance(b, n * y), excess * std::sqrt(n / a / b),
                                            2 * (b - a) / std::sqrt(n * a * b)));
  }
  if (smaller <= largest_for_boost) {
    const auto by_boost = [](double first, double second, double at, double rest) {
      return or_nan([&] {
        return at <= 0.5 ? boost::math::ibeta(first, second, at, quiet)
                         : boost::math::ibetac(second, first, rest, quiet);
      });
    };
    const double p = by_boost(a, b, x, y);
    if (p > 0.9) return std::log1p(-by_boost(b, a, y, x));
    if (p > least_trusted) return std::log(p);
  }
  return excess < 0 ? log_near_beta_cdf(a, b, x, y) : complement(log_near_beta_cdf(b, a, y, x));
}

double log_gamma_tail(double a, double x, Tail tail) {
  if (!(a > 0 && a < infinity && x >= 0)) return not_a_number;
  if (x == 0 || std::isinf(x)) return (x == 0) == (tail == Tail::lower) ? -infinity : 0;
  if (a > nearly_normal_from) {
    const double z = normal_equivalent(deviance(a, x), (x - a) / std::sqrt(a), 2 / std::sqrt(a));
    return special::log_normal_cdf(tail == Tail::lower ? z : -z);
  }
  const Tail side = x < a + 1 ? Tail::lower : Tail::upper;
  const auto by_boost = [&](Tail which) {
    return which == Tail::lower ? boost::math::gamma_p(a, x, quiet) : boost::math::gamma_q(a, x, quiet);
  };
  const bool overflows = a > 100 && x < 1;
  const double near = a > largest_for_boost || overflows ? 0 : or_nan([&] { return by_boost(side); });
  const double log_near = near > least_trusted ? std::log(near) : log_near_gamma_tail(a, x, side);
  if (tail == side) return log_near;
  return near > 0.9 ? std::log(by_boost(tail)) : complement(log_near);
}

double log_student_cdf(double df, double t) {
  const double squared = t * t;
  const double log_both_tails =
      std::abs(t) > 1e100 ? df * (std::log(df) / 2 - std::log(std::abs(t))) - std::log(df / 2) - lbeta(df / 2, 0.5)
                          : log_beta_cdf(df / 2, 0.5, df / (df + squared), squared / (df + squared));
  return t < 0 ? log_both_tails - std::numbers::ln2 : complement(log_both_tails - std::numbers::ln2);
}

double owens_t(double h, double a) {
  return or_nan([&] { return boost::math::owens_t(h, a, quiet); });
}

double scaled_bessel_i(int order, double x) {
  if (!(x >= 0)) return not_a_number;
  if (x < 500) return std::exp(-x) * boost::math::cyl_bessel_i(order, x, quiet);
  double term = 1, total = 1;  // Hankel's asymptotic series
  for (int k = 1; k < 8; ++k) total += term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
  return total / std::sqrt(2 * std::numbers::pi * x);
}

}  // namespace special

bool is_large(const Expr& count, const Expr& other) {
  return count.known() && count.range().high > (other.known() ? 1e3 : 1e7);
}

Expr log_gamma_density(const Expr& a, const Expr& x) { return call(gamma_density_special, {a, x}); }

Expr log_beta_density(const Expr& a, const Expr& b, const Expr& x, const Expr& y) {
  return call(beta_density_special, {a, b, x, y});
}

Expr log_binomial_mass(const Expr& k, const Expr& n, const Expr& p, const Expr& q) {
  return log_beta_density(k + 1, n - k + 1, p, q) - log1p(n);
}

Expr log_gamma_tail(const Expr& a, const Expr& x, Tail tail) {
  return call(tail == Tail::lower ? gamma_cdf_special : gamma_sf_special, {a, x});
}

Expr log_beta_tail(const Expr& a, const Expr& b, const Expr& x, const Expr& y, Tail tail) {
  return tail == Tail::lower ? call(beta_cdf_special, {a, b, x, y}) : call(beta_cdf_special, {b, a, y, x});
}

Expr log_student_density(const Expr& df, const Expr& t) {
  Expr log_base = log1p(over(square(t), df));
  if (t.known()) log_base = select(less(1e100, abs(t)), 2 * log(abs(t)) - log(df), log_base);
  return (log_rising(df / 2, 0.5) - 0.5 * log(std::numbers::pi * df)) - (df + 1) / 2 * log_base;
}

Expr log_student_cdf(const Expr& df, const Expr& t) { return call(student_cdf_special, {df, t}); }

}  // namespace bmod
