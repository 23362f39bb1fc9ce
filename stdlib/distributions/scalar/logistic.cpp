// P(X <= x) = inv_logit((x - loc) / scale)
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Logistic {
  Expr loc, scale;
  static constexpr std::string_view name = "Logistic";
  static constexpr Traits traits{.location = "loc", .scale = "scale"};
  static constexpr std::array parameters{Parameter{"loc", Domain::real}, Parameter{"scale", Domain::positive}};

  static Support support() { return {}; }
  Expr log_density(const Expr& x) const {
    const Expr z = over(x - loc, scale);
    return -softplus(z) - softplus(-z) - log_of(scale);
  }
  Expr log_tail(const Expr& x, Tail tail) const { return -softplus(mirrored(opposite(tail), over(x - loc, scale))); }
  Expr quantile(const Expr& q) const { return loc + scale * (log(q) - log1p(-q)); }
  Moments moments() const { return {loc, square(std::numbers::pi * scale) / 3, loc}; }
  static double draw(Rng& rng, double loc, double scale) {
    const double u = rng.uniform();
    return loc + scale * std::log(u / (1 - u));
  }
};

}  // namespace

Forms logistic_forms() { return {family_of<Logistic>()}; }

}  // namespace bmod
