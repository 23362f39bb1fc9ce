// p(x) = 1 / (pi scale (1 + z^2)), with z = (x - loc) / scale
#include "lang/graph/special.hpp"
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

using std::numbers::pi;

struct Cauchy {
  Expr loc, scale;
  static constexpr std::string_view name = "Cauchy";
  static constexpr Traits traits{.id = FamilyId::cauchy, .location = "loc", .scale = "scale", .has_power_tail = true};
  static constexpr std::array parameters{Parameter{"loc", Domain::real}, Parameter{"scale", Domain::positive}};

  static Support support() { return {}; }
  Expr log_density(const Expr& x) const {
    return (-std::log(pi) - log_of(scale)) - log1p(square(over(x - loc, scale)));
  }
  Expr log_tail(const Expr& x, Tail tail) const {
    const Expr z = mirrored(tail, over(x - loc, scale)), is_low = below_seam(z, -1), is_high = below_seam(-z, -1);
    const Expr far = atan(1 / select(is_low, -z, select(is_high, z, 1.0))) / pi;
    return select(is_low, log(far), select(is_high, log1p(-far), log(0.5 + atan(z) / pi)));
  }
  Expr quantile(const Expr& q) const {
    const Expr far = sign(q - 0.5) / tan(pi * min(q, 1 - q));
    return loc + scale * select(less(abs(q - 0.5), 0.25), tan(pi * (q - 0.5)), far);
  }
  Moments moments() const { return {not_a_number, not_a_number, loc}; }
  static double draw(Rng& rng, double loc, double scale) { return loc + scale * std::tan(pi * (rng.uniform() - 0.5)); }
};

}  // namespace

Forms cauchy_forms() { return {family_of<Cauchy>()}; }

}  // namespace bmod
