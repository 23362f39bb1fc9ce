// The bell curve.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/intervals.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Normal {
  Expr mean, sd;
  static constexpr std::string_view name = "Normal";
  static constexpr Traits traits{.id = FamilyId::normal, .location = "mean", .scale = "sd", .is_gaussian = true};
  static constexpr std::array parameters{Parameter{"mean", Domain::real}, Parameter{"sd", Domain::positive}};
  static constexpr Textbook textbook{
      .density = "exp(-(x - mean)^2 / (2 sd^2)) / (sd sqrt(2 π))",
      .mean = "mean",
      .variance = "sd^2",
      .mode = "mean",
      .cdf = "Φ((x - mean) / sd)",
  };

  static Support support() { return {}; }
  Expr log_density(const Expr& x) const {
    return (-special::log_sqrt_two_pi - log_of(sd)) - 0.5 * square(over(x - mean, sd));
  }
  Expr log_tail(const Expr& x, Tail tail) const { return log_normal_cdf(mirrored(tail, over(x - mean, sd))); }
  Expr quantile(const Expr& q) const { return mean + sd * normal_quantile(q); }
  Moments moments() const { return {mean, square(sd), mean}; }
  static double draw(Rng& rng, double mean, double sd) { return mean + sd * rng.normal(); }
  Expr other_parameter(std::string_view other) const { return other == "precision" ? 1 / square(sd) : Expr(); }
};

std::vector<Expr> from_variance(const std::vector<Expr>& given) { return {given[0], sqrt(given[1])}; }
std::vector<Expr> from_precision(const std::vector<Expr>& given) { return {given[0], 1 / sqrt(given[1])}; }

}  // namespace

Forms normal_forms() {
  const auto family = family_of<Normal>();
  return {family,
          {{{"mean", Domain::real}, {"var", Domain::positive}}, family, from_variance},
          {{{"mean", Domain::real}, {"precision", Domain::positive}}, family, from_precision},
          by_interval(Domain::interval, family, normal_with_interval)};
}

}  // namespace bmod
