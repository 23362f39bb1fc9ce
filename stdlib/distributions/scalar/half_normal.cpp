// |X|, where X is Normal(0, scale).
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct HalfNormal {
  Expr scale;
  static constexpr std::string_view name = "HalfNormal";
  static constexpr Traits traits{.id = FamilyId::half_normal};
  static constexpr std::array parameters{Parameter{"scale", Domain::positive}};
  static constexpr Textbook textbook{
      .density = "2 exp(-x^2 / (2 scale^2)) / (scale sqrt(2 π))",
      .mean = "scale sqrt(2 / π)",
      .variance = "scale^2 (1 - 2 / π)",
      .cdf = "2 Φ(x / scale) - 1",
  };

  static Support support() { return reals_between(0, infinity); }
  Expr log_density(const Expr& x) const {
    return (std::numbers::ln2 - special::log_sqrt_two_pi - log_of(scale)) - 0.5 * square(over(x, scale));
  }
  Expr log_tail(const Expr& x, Tail tail) const {
    const Expr z = over(x, scale);
    return tail == Tail::upper ? std::numbers::ln2 + log_normal_cdf(-z) : log_gamma_tail(0.5, square(z) / 2, tail);
  }
  Expr quantile(const Expr& q) const {
    // Near 0, where 1 - q loses digits, by the series of the inverse error function.
    const Expr first = std::sqrt(std::numbers::pi / 2) * q;
    return scale * select(less(q, 1e-4), first * (1 + square(first) / 6), -normal_quantile((1 - q) / 2));
  }
  Moments moments() const {
    return {std::sqrt(2 / std::numbers::pi) * scale, (1 - 2 / std::numbers::pi) * square(scale), 0};
  }
  static double draw(Rng& rng, double scale) { return scale * std::abs(rng.normal()); }
};

}  // namespace

Forms half_normal_forms() { return {family_of<HalfNormal>()}; }

}  // namespace bmod
