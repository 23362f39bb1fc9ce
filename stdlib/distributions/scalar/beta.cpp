// A probability, or any share of a whole.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/draws.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/numerics/intervals.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Beta {
  Expr alpha, beta;
  static constexpr std::string_view name = "Beta";
  static constexpr Traits traits{.id = FamilyId::beta, .may_dip = true};
  static constexpr std::array parameters{Parameter{"alpha", Domain::positive}, Parameter{"beta", Domain::positive}};
  static constexpr Textbook textbook{
      .density = "x^(alpha - 1) (1 - x)^(beta - 1) / B(alpha, beta)",
      .mean = "alpha / (alpha + beta)",
      .variance = "alpha beta / ((alpha + beta)^2 (alpha + beta + 1))",
      .mode = "(alpha - 1) / (alpha + beta - 2)",
  };

  static Support support() { return reals_between(0, 1); }
  bool allows_bounds() const { return alpha.is_all(1) || beta.is_all(1); }
  Expr log_density(const Expr& x) const {
    if (beta.known() && is_large(alpha, x)) return log_beta_density(alpha, beta, x, 1 - x);
    return times_or_zero(alpha - 1, log_of(x)) + times_or_zero(beta - 1, log_complement(x)) - lbeta(alpha, beta);
  }
  Expr log_tail(const Expr& x, Tail tail) const { return log_beta_tail(alpha, beta, x, 1 - x, tail); }
  Expr quantile(const Expr& q) const { return beta_quantile(alpha, beta, q); }
  Moments moments() const {
    const Expr total = alpha + beta, has_peak = both(less(1, alpha), less(1, beta));
    // Without a peak the mode is the higher end, and between equals there is none.
    const Expr end = select(equal(alpha, beta), select(equal(alpha, 1), 0.5, not_a_number), less(beta, alpha));
    return {alpha / total, alpha / total * (beta / total) / (total + 1),
            select(has_peak, (alpha - 1) / (total - 2), end)};
  }
  Spread spread() const {
    return {log_gamma_mean(alpha) - log_gamma_mean(beta), sqrt(log_gamma_variance(alpha) + log_gamma_variance(beta))};
  }
  static double draw(Rng& rng, double alpha, double beta) { return draw_beta(rng, alpha, beta); }
  Expr other_parameter(std::string_view other) const { return other == "concentration" ? alpha + beta : Expr(); }
};

std::vector<Expr> from_mean(const std::vector<Expr>& given) { return {given[0] * given[1], (1 - given[0]) * given[1]}; }

}  // namespace

Forms beta_forms() {
  const auto family = family_of<Beta>();
  return {family,
          {{{"mean", Domain::fraction}, {"concentration", Domain::positive}}, family, from_mean},
          by_interval(Domain::fraction_interval, family, beta_with_interval)};
}

}  // namespace bmod
