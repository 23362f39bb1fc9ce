// The failures before the r-th success, when the chance of success has a Beta(alpha, beta) distribution.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/draws.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/numerics/integrate.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

// Likelihood times prior over posterior, at the posterior mean, where none of the three is far in a tail.
MassFunction beta_negative_binomial_masses(double r, double alpha, double beta) {
  const auto log_mass = [=](double k) {
    const double total = alpha + beta + r + k, p = (alpha + r) / total, q = (beta + k) / total;
    return special::log_beta_density(r, k + 1, p, q) + std::log(p / (r + k)) +
           special::log_beta_density(alpha, beta, p, q) - special::log_beta_density(alpha + r, beta + k, p, q);
  };
  return {log_mass, 0, infinity, r * beta / (alpha + 1)};
}

const MassSpecials beta_negative_binomial_specials = MassSpecials::of<beta_negative_binomial_masses>(
    "beta_negative_binomial_mass", "beta_negative_binomial_cdf", "beta_negative_binomial_sf");

struct BetaNegativeBinomial {
  Expr r, alpha, beta;
  static constexpr std::string_view name = "BetaNegativeBinomial";
  static constexpr Traits traits{
      .id = FamilyId::beta_negative_binomial, .may_dip = true, .has_power_tail = true, .tail_index = "alpha"};
  static constexpr std::array parameters{Parameter{"r", Domain::positive}, Parameter{"alpha", Domain::positive},
                                         Parameter{"beta", Domain::positive}};
  static constexpr Textbook textbook{
      .density = "choose(x + r - 1, x) B(alpha + r, beta + x) / B(alpha, beta)",
      .mean = "r beta / (alpha - 1)",
      .variance = "r beta (r + alpha - 1) (alpha + beta - 1) / ((alpha - 2) (alpha - 1)^2)",
  };

  static Support support() { return integers_between(0, infinity); }
  Expr log_density(const Expr& x) const { return call(beta_negative_binomial_specials.log_mass, {x, r, alpha, beta}); }
  Expr log_tail(const Expr& x, Tail tail) const {
    return call(beta_negative_binomial_specials.log_tail(tail), {x, r, alpha, beta});
  }
  Moments moments() const {
    const Expr excess = max(alpha - 1, 0), mean = r * beta / excess;
    return {mean, mean * (r + excess) * (beta + excess) / (excess * max(alpha - 2, 0)),
            max(floor((r * beta - r - beta + 1) / (alpha + 1)), 0) * less(1, r)};
  }
  static double draw(Rng& rng, double r, double alpha, double beta) {
    const double log_odds = -draw_beta_logit(rng, alpha, beta);
    return rng.poisson(rng.gamma(r) * std::exp(log_odds));
  }
};

}  // namespace

Forms beta_negative_binomial_forms() { return {family_of<BetaNegativeBinomial>()}; }

}  // namespace bmod
