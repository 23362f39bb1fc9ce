// The wait for an event that has a constant rate.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Exponential {
  Expr rate;
  static constexpr std::string_view name = "Exponential";
  static constexpr Traits traits{.id = FamilyId::exponential};
  static constexpr std::array parameters{Parameter{"rate", Domain::positive}};
  static constexpr Textbook textbook{
      .density = "rate exp(-rate x)",
      .mean = "1 / rate",
      .variance = "1 / rate^2",
      .cdf = "1 - exp(-rate x)",
  };

  static Support support() { return reals_between(0, infinity); }
  Expr log_density(const Expr& x) const { return log_of(rate) - rate * x; }
  Expr log_tail(const Expr& x, Tail tail) const { return from_log_sf(tail, -rate * x); }
  Expr quantile(const Expr& q) const { return -log1p(-q) / rate; }
  Moments moments() const { return {1 / rate, 1 / square(rate), 0}; }
  static double draw(Rng& rng, double rate) { return rng.exponential() / rate; }
  Expr other_parameter(std::string_view other) const { return other == "scale" ? 1 / rate : Expr(); }
};

std::vector<Expr> from_scale(const std::vector<Expr>& given) { return {1 / given[0]}; }

}  // namespace

Forms exponential_forms() {
  const auto family = family_of<Exponential>();
  return {family, {{{"scale", Domain::positive}}, family, from_scale}};
}

}  // namespace bmod
