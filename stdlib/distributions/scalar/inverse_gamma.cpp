// The reciprocal of a Gamma.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct InverseGamma {
  Expr shape, scale;
  static constexpr std::string_view name = "InverseGamma";
  static constexpr Traits traits{.id = FamilyId::inverse_gamma, .has_power_tail = true, .tail_index = "shape"};
  static constexpr std::array parameters{Parameter{"shape", Domain::positive}, Parameter{"scale", Domain::positive}};
  static constexpr Textbook textbook{
      .density = "scale^shape x^(-shape - 1) exp(-scale / x) / Γ(shape)",
      .mean = "scale / (shape - 1)",
      .variance = "scale^2 / ((shape - 1)^2 (shape - 2))",
      .mode = "scale / (shape + 1)",
  };

  static Support support() { return reals_between(0, infinity); }
  static bool allows_bounds() { return false; }
  Expr log_density(const Expr& x) const {
    if (is_large(shape, x.known() ? scale : x))
      return where_positive(x, log_gamma_density(shape + 1, scale / x) + log(shape / x));
    return where_positive(x, (shape * log_of(scale) - lgamma(shape)) - (shape + 1) * log_of(x) - over(scale, x));
  }
  Expr log_tail(const Expr& x, Tail tail) const { return log_gamma_tail(shape, scale / x, opposite(tail)); }
  Expr quantile(const Expr& q) const { return scale / gamma_quantile(shape, q, Tail::upper); }
  Moments moments() const {
    const Expr mean = scale / max(shape - 1, 0);
    return {mean, square(mean) / max(shape - 2, 0), scale / (shape + 1)};
  }
  Spread spread() const { return {log(scale) - log_gamma_mean(shape), sqrt(log_gamma_variance(shape))}; }
  static double draw(Rng& rng, double shape, double scale) { return scale / rng.gamma(shape); }
};

}  // namespace

Forms inverse_gamma_forms() { return {family_of<InverseGamma>()}; }

}  // namespace bmod
