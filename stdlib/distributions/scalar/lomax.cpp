// An Exponential whose rate has a Gamma distribution.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Lomax {
  Expr shape, scale;
  static constexpr std::string_view name = "Lomax";
  static constexpr Traits traits{.id = FamilyId::lomax, .has_power_tail = true, .tail_index = "shape"};
  static constexpr std::array parameters{Parameter{"shape", Domain::positive}, Parameter{"scale", Domain::positive}};
  static constexpr Textbook textbook{
      .density = "(shape / scale) (1 + x / scale)^(-shape - 1)",
      .mean = "scale / (shape - 1)",
      .variance = "shape scale^2 / ((shape - 1)^2 (shape - 2))",
      .cdf = "1 - (1 + x / scale)^(-shape)",
  };

  static Support support() { return reals_between(0, infinity); }
  Expr log_density(const Expr& x) const {
    return (log_of(shape) - log_of(scale)) - (shape + 1) * log1p(over(x, scale));
  }
  Expr log_tail(const Expr& x, Tail tail) const { return from_log_sf(tail, -shape * log1p(over(x, scale))); }
  Expr quantile(const Expr& q) const { return scale * expm1(-log1p(-q) / shape); }
  Moments moments() const {
    const Expr mean = scale / max(shape - 1, 0);
    return {mean, square(mean) * shape / max(shape - 2, 0), 0};
  }
  static double draw(Rng& rng, double shape, double scale) { return scale * std::expm1(rng.exponential() / shape); }
};

}  // namespace

Forms lomax_forms() { return {family_of<Lomax>()}; }

}  // namespace bmod
