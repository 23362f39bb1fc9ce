// A lifetime whose hazard is a power of its age.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Weibull {
  Expr shape, scale;
  static constexpr std::string_view name = "Weibull";
  static constexpr Traits traits{.id = FamilyId::weibull};
  static constexpr std::array parameters{Parameter{"shape", Domain::positive}, Parameter{"scale", Domain::positive}};
  static constexpr Textbook textbook{
      .density = "(shape / scale) (x / scale)^(shape - 1) exp(-(x / scale)^shape)",
      .mean = "scale Γ(1 + 1 / shape)",
      .variance = "scale^2 (Γ(1 + 2 / shape) - Γ(1 + 1 / shape)^2)",
      .mode = "scale (1 - 1 / shape)^(1 / shape)",
      .cdf = "1 - exp(-(x / scale)^shape)",
  };

  static Support support() { return reals_between(0, infinity); }
  bool allows_bounds() const { return shape.is_all(1); }
  Expr log_density(const Expr& x) const {
    const Expr log_z = log_of(x) - log_of(scale);
    // The scale's log may be huge where the shape is tiny, so it is never added to itself.
    return (log_of(shape) - shape * log_of(scale)) + times_or_zero(shape - 1, log_of(x)) - exp(shape * log_z);
  }
  Expr log_tail(const Expr& x, Tail tail) const {
    const Expr log_hazard = shape * (log_of(x) - log_of(scale)), log_sf = -exp(log_hazard);
    return tail == Tail::upper ? log_sf : select(less(log_hazard, -40), log_hazard, log1mexp(log_sf));
  }
  Expr quantile(const Expr& q) const { return scale * pow(-log1p(-q), 1 / shape); }
  Moments moments() const {
    const Expr log_first = lgamma(1 + 1 / shape), mean = scale * exp(log_first);
    // Under a large shape the two logs cancel, and their series does not.
    constexpr double zeta_2 = std::numbers::pi * std::numbers::pi / 6, zeta_3 = 1.2020569031595942;
    const Expr log_ratio =
        select(less(shape, 1e4), lgamma(1 + 2 / shape) - 2 * log_first, (zeta_2 - 2 * zeta_3 / shape) / square(shape));
    return {mean, square(mean) * expm1(log_ratio), scale * pow(max(1 - 1 / shape, 0), 1 / shape)};
  }
  Spread spread() const { return {log(scale) + log_gamma_mean(1.0) / shape, sqrt(log_gamma_variance(1.0)) / shape}; }
  static double draw(Rng& rng, double shape, double scale) { return scale * std::pow(rng.exponential(), 1 / shape); }
};

}  // namespace

Forms weibull_forms() { return {family_of<Weibull>()}; }

}  // namespace bmod
