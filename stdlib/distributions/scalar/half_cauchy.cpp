// |X|, where X is Cauchy(0, scale).
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

constexpr double right_angle = std::numbers::pi / 2;

struct HalfCauchy {
  Expr scale;
  static constexpr std::string_view name = "HalfCauchy";
  static constexpr Traits traits{.has_power_tail = true};
  static constexpr std::array parameters{Parameter{"scale", Domain::positive}};

  static Support support() { return reals_between(0, infinity); }
  Expr log_density(const Expr& x) const {
    return (-std::log(right_angle) - log_of(scale)) - log1p(square(over(x, scale)));
  }
  Expr log_tail(const Expr& x, Tail tail) const {
    return log(atan(tail == Tail::lower ? x / scale : scale / x) / right_angle);
  }
  Expr quantile(const Expr& q) const {
    return scale * select(less(q, 0.5), tan(right_angle * q), 1 / tan(right_angle * (1 - q)));
  }
  Moments moments() const { return {infinity, infinity, 0}; }
  static double draw(Rng& rng, double scale) { return scale * std::tan(right_angle * rng.uniform()); }
};

}  // namespace

Forms half_cauchy_forms() { return {family_of<HalfCauchy>()}; }

}  // namespace bmod
