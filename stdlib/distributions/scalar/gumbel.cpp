// P(X <= x) = exp(-exp(-(x - loc) / scale))
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Gumbel {
  Expr loc, scale;
  static constexpr std::string_view name = "Gumbel";
  static constexpr Traits traits{.location = "loc", .scale = "scale"};
  static constexpr std::array parameters{Parameter{"loc", Domain::real}, Parameter{"scale", Domain::positive}};

  static Support support() { return {}; }
  Expr log_density(const Expr& x) const {
    const Expr minus_z = over(loc - x, scale);
    return minus_z - exp(minus_z) - log_of(scale);
  }
  Expr log_tail(const Expr& x, Tail tail) const {
    const Expr minus_z = over(loc - x, scale), log_cdf = -exp(minus_z);
    return tail == Tail::lower ? log_cdf : select(less(minus_z, -40), minus_z, log1mexp(log_cdf));
  }
  Expr quantile(const Expr& q) const { return loc - scale * log(-log(q)); }
  Moments moments() const { return {loc + std::numbers::egamma * scale, square(std::numbers::pi * scale) / 6, loc}; }
  static double draw(Rng& rng, double loc, double scale) { return loc - scale * std::log(rng.exponential()); }
};

}  // namespace

Forms gumbel_forms() { return {family_of<Gumbel>()}; }

}  // namespace bmod
