// Every value between the bounds is as likely.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Uniform {
  Expr lower, upper;
  static constexpr std::string_view name = "Uniform";
  static constexpr Traits traits{.id = FamilyId::uniform, .is_flat = true};
  static constexpr std::array parameters{Parameter{"lower", Domain::real}, Parameter{"upper", Domain::real}};
  static constexpr Textbook textbook{
      .density = "1 / (upper - lower)",
      .mean = "(lower + upper) / 2",
      .variance = "(upper - lower)^2 / 12",
      .cdf = "(x - lower) / (upper - lower)",
  };

  Requirement requirement() const {
    return {lower.known() && upper.known() ? less(lower, upper) : surely_ordered(lower, upper),
            "`lower` must be below `upper`"};
  }
  Support support() const { return reals_between(lower, upper); }
  Expr log_density(const Expr& /*x*/) const { return -log(upper - lower); }
  Expr log_tail(const Expr& x, Tail tail) const {
    return log((tail == Tail::lower ? x - lower : upper - x) / (upper - lower));
  }
  Expr quantile(const Expr& q) const { return lower + q * (upper - lower); }
  Moments moments() const {
    const Expr middle = (lower + upper) / 2;
    return {middle, square(upper - lower) / 12, middle};
  }
  static double draw(Rng& rng, double lower, double upper) {
    return lower < upper ? lower + (upper - lower) * rng.uniform() : not_a_number;
  }
};

}  // namespace

Forms uniform_forms() { return {family_of<Uniform>()}; }

}  // namespace bmod
