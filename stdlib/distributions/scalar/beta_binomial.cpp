// A Binomial whose chance has a Beta distribution.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/draws.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/numerics/integrate.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

// Likelihood times prior over posterior, at the posterior mean, where none of the three is far in a tail.
MassFunction beta_binomial_masses(double n, double alpha, double beta) {
  const auto log_mass = [=](double k) {
    const double p = (alpha + k) / (alpha + beta + n), q = (beta + (n - k)) / (alpha + beta + n);
    return special::log_binomial_mass(k, n, p, q) + special::log_beta_density(alpha, beta, p, q) -
           special::log_beta_density(alpha + k, beta + (n - k), p, q);
  };
  return {log_mass, 0, n, n * alpha / (alpha + beta)};
}

const MassSpecials beta_binomial_specials =
    MassSpecials::of<beta_binomial_masses>("beta_binomial_mass", "beta_binomial_cdf", "beta_binomial_sf");

struct BetaBinomial {
  Expr n, alpha, beta;
  static constexpr std::string_view name = "BetaBinomial";
  static constexpr Traits traits{.id = FamilyId::beta_binomial, .may_dip = true};
  static constexpr std::array parameters{Parameter{"n", Domain::count}, Parameter{"alpha", Domain::positive},
                                         Parameter{"beta", Domain::positive}};
  static constexpr Textbook textbook{
      .density = "choose(n, x) B(alpha + x, beta + n - x) / B(alpha, beta)",
      .mean = "n alpha / (alpha + beta)",
      .variance = "n alpha beta (alpha + beta + n) / ((alpha + beta)^2 (alpha + beta + 1))",
  };

  Support support() const { return integers_between(0, n); }
  Expr log_density(const Expr& x) const {
    if (is_large(n, x.known() ? alpha + beta : x)) return call(beta_binomial_specials.log_mass, {x, n, alpha, beta});
    return lchoose(n, x) + log_rising_counts(alpha, x) + log_rising_counts(beta, n - x) -
           log_rising_counts(alpha + beta, n);
  }
  Expr log_tail(const Expr& x, Tail tail) const {
    return call(beta_binomial_specials.log_tail(tail), {x, n, alpha, beta});
  }
  Moments moments() const {
    const Expr total = alpha + beta, mean = n * alpha / total;
    const Expr peak = clamp(floor((n + 1) * (alpha - 1) / (total - 2)), 0, n);
    return {mean, mean * beta / total * (total + n) / (total + 1), select(less(2, total), peak, n * less(beta, alpha))};
  }
  static double draw(Rng& rng, double n, double alpha, double beta) {
    return rng.binomial(n, draw_beta(rng, alpha, beta));
  }
};

}  // namespace

Forms beta_binomial_forms() { return {family_of<BetaBinomial>()}; }

}  // namespace bmod
