// Quantiles of the standard Gamma, Beta and Student distributions. Boost's are quick; where they fail or lose
// digits, the log cdf is bisected instead.
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>

#include "lang/numeric/boost_policy.hpp"
#include "lang/numeric/root.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"

namespace bmod {
namespace {

constexpr double largest_invertible = 1e6;
constexpr double log_range = 750;  // the log of any positive double is within this of 0

bool is_level(double p) { return p >= 0 && p <= 1; }

double gamma_quantile(double a, double p, Tail tail) {
  if (!(a > 0 && is_level(p))) return not_a_number;
  if (p > 0.5) return gamma_quantile(a, 1 - p, opposite(tail));
  if (p == 0) return tail == Tail::lower ? 0 : infinity;
  const auto by_boost = [&] {
    return tail == Tail::lower ? boost::math::gamma_p_inv(a, p, quiet) : boost::math::gamma_q_inv(a, p, quiet);
  };
  if (const double x = a > largest_invertible ? not_a_number : or_nan(by_boost); !std::isnan(x)) return x;
  const auto is_past = [&](double log_ratio) {
    return (special::log_gamma_tail(a, a * std::exp(log_ratio), tail) >= std::log(p)) == (tail == Tail::lower);
  };
  return a * std::exp(first_past({-log_range, log_range}, is_past));
}

double beta_quantile(double a, double b, double p) {
  if (!(a > 0 && b > 0 && is_level(p))) return not_a_number;
  if (p == 0 || p == 1) return p;
  const bool suits_boost = a + b <= largest_invertible && std::min(a, b) >= 0.1 && p > 1e-30;
  if (const double x = suits_boost ? special::beta_quantile(a, b, p) : not_a_number; !std::isnan(x)) return x;
  const auto is_past = [&](double logit) {
    const double x = apply(Op::inv_logit, logit), y = apply(Op::inv_logit, -logit);
    return p <= 0.5 ? special::log_beta_cdf(a, b, x, y) >= std::log(p)
                    : special::log_beta_cdf(b, a, y, x) <= std::log1p(-p);
  };
  return apply(Op::inv_logit, first_past({-log_range, log_range}, is_past));
}

double student_quantile(double df, double p) {
  if (!(df > 0 && is_level(p))) return not_a_number;
  if (p > 0.5) return -student_quantile(df, 1 - p);
  if (p == 0 || p == 0.5) return p == 0 ? -infinity : 0;
  using Student = boost::math::students_t_distribution<double, std::decay_t<decltype(quiet)>>;
  const auto by_boost = [&] { return quantile(Student(df), p); };
  if (const double t = df < 1 || p < 1e-30 ? not_a_number : or_nan(by_boost); !std::isnan(t)) return t;
  const auto is_past = [&](double log_t) { return special::log_student_cdf(df, -std::exp(log_t)) <= std::log(p); };
  return -std::exp(first_past({-log_range, log_range}, is_past));
}

const Special gamma_special{
    "gamma_quantile",
    [](const double* x) { return gamma_quantile(x[0], x[1], x[2] != 0 ? Tail::upper : Tail::lower); },
    nullptr,
    {0, infinity}};
const Special beta_special{
    "beta_quantile", [](const double* x) { return beta_quantile(x[0], x[1], x[2]); }, nullptr, {0, 1}};
const Special student_special{"student_quantile", [](const double* x) { return student_quantile(x[0], x[1]); }};

}  // namespace

Expr gamma_quantile(const Expr& a, const Expr& p, Tail tail) {
  return call(gamma_special, {a, p, tail == Tail::upper ? 1.0 : 0.0});
}

Expr beta_quantile(const Expr& a, const Expr& b, const Expr& p) { return call(beta_special, {a, b, p}); }

Expr student_quantile(const Expr& df, const Expr& p) { return call(student_special, {df, p}); }

}  // namespace bmod
