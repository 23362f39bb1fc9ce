// A sharp peak with exponential tails.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Laplace {
  Expr loc, scale;
  static constexpr std::string_view name = "Laplace";
  static constexpr Traits traits{.id = FamilyId::laplace, .location = "loc", .scale = "scale"};
  static constexpr std::array parameters{Parameter{"loc", Domain::real}, Parameter{"scale", Domain::positive}};
  static constexpr Textbook textbook{
      .density = "exp(-abs(x - loc) / scale) / (2 scale)",
      .mean = "loc",
      .variance = "2 scale^2",
      .mode = "loc",
  };

  static Support support() { return {}; }
  Expr log_density(const Expr& x) const { return (-std::numbers::ln2 - log_of(scale)) - over(abs(x - loc), scale); }
  Expr log_tail(const Expr& x, Tail tail) const {
    const Expr z = mirrored(tail, over(x - loc, scale));
    return select(less(z, 0), z - std::numbers::ln2, log1p(-0.5 * exp(-z)));
  }
  Expr quantile(const Expr& q) const { return loc + scale * select(less(q, 0.5), log(2 * q), -log(2 * (1 - q))); }
  Moments moments() const { return {loc, 2 * square(scale), loc}; }
  static double draw(Rng& rng, double loc, double scale) {
    const double distance = scale * rng.exponential();
    return rng.uniform() < 0.5 ? loc - distance : loc + distance;
  }
};

}  // namespace

Forms laplace_forms() { return {family_of<Laplace>()}; }

}  // namespace bmod
