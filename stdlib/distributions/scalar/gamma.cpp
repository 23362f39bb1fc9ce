// A positive, right-skewed quantity.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/numerics/intervals.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Gamma {
  Expr shape, rate;
  static constexpr std::string_view name = "Gamma";
  static constexpr Traits traits{.id = FamilyId::gamma};
  static constexpr std::array parameters{Parameter{"shape", Domain::positive},
                                         Parameter{"rate", Domain::positive, {}, true}};
  static constexpr Textbook textbook{
      .density = "rate^shape x^(shape - 1) exp(-rate x) / Γ(shape)",
      .mean = "shape / rate",
      .variance = "shape / rate^2",
      .mode = "(shape - 1) / rate",
  };

  static Support support() { return reals_between(0, infinity); }
  bool allows_bounds() const { return shape.is_all(1); }
  Expr log_density(const Expr& x) const {
    if (is_large(shape, x.known() ? rate : x)) return log_gamma_density(shape, rate * x) + log_of(rate);
    return (shape * log_of(rate) - lgamma(shape)) + times_or_zero(shape - 1, log_of(x)) - rate * x;
  }
  Expr log_tail(const Expr& x, Tail tail) const { return log_gamma_tail(shape, rate * x, tail); }
  Expr quantile(const Expr& q) const { return gamma_quantile(shape, q) / rate; }
  Moments moments() const { return {shape / rate, shape / rate / rate, max(shape - 1, 0) / rate}; }
  Spread spread() const { return {log_gamma_mean(shape) - log(rate), sqrt(log_gamma_variance(shape))}; }
  static double draw(Rng& rng, double shape, double rate) { return rng.gamma(shape) / rate; }
  Expr other_parameter(std::string_view other) const { return other == "scale" ? 1 / rate : Expr(); }
};

std::vector<Expr> from_shape_and_scale(const std::vector<Expr>& given) { return {given[0], 1 / given[1]}; }
std::vector<Expr> from_moments(const std::vector<Expr>& given) {
  return {square(given[0] / given[1]), given[0] / square(given[1])};
}

}  // namespace

Forms gamma_forms() {
  const auto family = family_of<Gamma>();
  return {family,
          {{{"shape", Domain::positive}, {"scale", Domain::positive}}, family, from_shape_and_scale},
          {{{"mean", Domain::positive}, {"sd", Domain::positive}}, family, from_moments},
          by_interval(Domain::positive_interval, family, gamma_with_interval)};
}

}  // namespace bmod
