// The density rises in a line from `lower` to `mode`, and falls in a line to `upper`.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Triangular {
  Expr lower, mode, upper;
  static constexpr std::string_view name = "Triangular";
  static constexpr std::array parameters{Parameter{"lower", Domain::real}, Parameter{"mode", Domain::real},
                                         Parameter{"upper", Domain::real}};

  Requirement requirement() const {
    return {both(less(lower, upper), both(surely_ordered(lower, mode), surely_ordered(mode, upper))),
            "`lower` must be below `upper`, with `mode` between them"};
  }
  Support support() const { return reals_between(lower, upper); }
  Expr log_density(const Expr& x) const {
    const Expr height =
        select(less(x, mode), (x - lower) / (mode - lower), select(less(mode, x), (upper - x) / (upper - mode), 1));
    return log(2 * height / (upper - lower));
  }
  Expr log_tail(const Expr& x, Tail tail) const {
    const Expr width = upper - lower;
    const Expr log_below = log(square(x - lower) / (width * (mode - lower))),
               log_above = log(square(upper - x) / (width * (upper - mode)));
    return select(less(x, mode), from_log_sf(opposite(tail), log_below), from_log_sf(tail, log_above));
  }
  Expr quantile(const Expr& q) const {
    const Expr width = upper - lower;
    return select(less(q * width, mode - lower), lower + sqrt(q * width * (mode - lower)),
                  upper - sqrt((1 - q) * width * (upper - mode)));
  }
  Moments moments() const {
    return {(lower + mode + upper) / 3, (square(upper - lower) + square(mode - lower) + square(upper - mode)) / 36,
            mode};
  }
  static double draw(Rng& rng, double lower, double mode, double upper) {
    if (lower >= upper || mode < lower || mode > upper) return not_a_number;
    const double end = (upper - lower) * rng.uniform() < mode - lower ? lower : upper;
    return end + (mode - end) * std::sqrt(rng.uniform());
  }
};

}  // namespace

Forms triangular_forms() { return {family_of<Triangular>()}; }

}  // namespace bmod
