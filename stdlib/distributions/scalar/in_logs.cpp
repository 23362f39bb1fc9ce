#include "stdlib/distributions/scalar/in_logs.hpp"

#include "stdlib/distributions/numerics/draws.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

constexpr double far = 600;  // beyond it, the first term of a tail's series is all of it

// Of a tail whose log is `beyond`, on the side `side`.
Expr far_tail(const Expr& beyond, Tail side, Tail tail) { return side == tail ? beyond : log1mexp(beyond); }

struct LogGamma {
  Expr shape;
  static constexpr std::string_view name = "LogGamma";
  static constexpr std::array parameters{Parameter{"shape", Domain::positive}};

  static Support support() { return {}; }
  Expr log_density(const Expr& x) const { return shape * x - exp(x) - lgamma(shape); }
  Expr log_tail(const Expr& x, Tail tail) const {
    return select(less(x, -far), far_tail(shape * x - lgamma(shape + 1), Tail::lower, tail),
                  log_gamma_tail(shape, exp(x), tail));
  }
  Moments moments() const { return {digamma(shape), {}, log(shape)}; }
  Spread spread() const { return {log_gamma_mean(shape), sqrt(log_gamma_variance(shape))}; }
  static double draw(Rng& rng, double shape) { return rng.log_gamma(shape); }
};

struct LogitBeta {
  Expr alpha, beta;
  static constexpr std::string_view name = "LogitBeta";
  static constexpr std::array parameters{Parameter{"alpha", Domain::positive}, Parameter{"beta", Domain::positive}};

  static Support support() { return {}; }
  Expr log_density(const Expr& x) const { return -alpha * softplus(-x) - beta * softplus(x) - lbeta(alpha, beta); }
  Expr log_tail(const Expr& x, Tail tail) const {
    const Expr below = far_tail(alpha * x - log(alpha) - lbeta(alpha, beta), Tail::lower, tail);
    const Expr above = far_tail(-beta * x - log(beta) - lbeta(alpha, beta), Tail::upper, tail);
    return select(less(x, -far), below,
                  select(less(far, x), above, log_beta_tail(alpha, beta, inv_logit(x), inv_logit(-x), tail)));
  }
  Moments moments() const { return {digamma(alpha) - digamma(beta), {}, log(alpha / beta)}; }
  Spread spread() const {
    return {log_gamma_mean(alpha) - log_gamma_mean(beta), sqrt(log_gamma_variance(alpha) + log_gamma_variance(beta))};
  }
  static double draw(Rng& rng, double alpha, double beta) { return draw_beta_logit(rng, alpha, beta); }
};

}  // namespace

Dist make_log_gamma(const Expr& shape, std::size_t count) { return {family_of<LogGamma>(), {{shape}}, {}, count, 1}; }

Dist make_logit_beta(const Expr& alpha, const Expr& beta, std::size_t count) {
  return {family_of<LogitBeta>(), {{alpha}, {beta}}, {}, count, 1};
}

}  // namespace bmod
