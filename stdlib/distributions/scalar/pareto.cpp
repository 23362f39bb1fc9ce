// A power law from a minimum on.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Pareto {
  Expr minimum, shape;
  static constexpr std::string_view name = "Pareto";
  static constexpr Traits traits{.id = FamilyId::pareto, .has_power_tail = true, .tail_index = "shape"};
  static constexpr std::array parameters{Parameter{"minimum", Domain::positive}, Parameter{"shape", Domain::positive}};
  static constexpr Textbook textbook{
      .density = "shape minimum^shape / x^(shape + 1)",
      .mean = "shape minimum / (shape - 1)",
      .variance = "shape minimum^2 / ((shape - 1)^2 (shape - 2))",
      .cdf = "1 - (minimum / x)^shape",
  };

  Support support() const { return reals_between(minimum, infinity); }
  Expr log_density(const Expr& x) const { return (log_of(shape) + shape * log_of(minimum)) - (shape + 1) * log_of(x); }
  Expr log_tail(const Expr& x, Tail tail) const {
    return from_log_sf(tail, -shape * log1p(over(x - minimum, minimum)));
  }
  Expr quantile(const Expr& q) const { return minimum * exp(-log1p(-q) / shape); }
  Moments moments() const {
    const Expr excess = minimum / max(shape - 1, 0);
    return {shape * excess, square(excess) * shape / max(shape - 2, 0), minimum};
  }
  static double draw(Rng& rng, double minimum, double shape) { return minimum * std::exp(rng.exponential() / shape); }
};

}  // namespace

Forms pareto_forms() { return {family_of<Pareto>()}; }

}  // namespace bmod
