// Each whole number from `lower` to `upper` is as likely as any other.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct DiscreteUniform {
  Expr lower, upper;
  static constexpr std::string_view name = "DiscreteUniform";
  static constexpr std::array parameters{Parameter{"lower", Domain::integer}, Parameter{"upper", Domain::integer}};
  static constexpr Textbook textbook{
      .density = "1 / (upper - lower + 1)",
      .mean = "(lower + upper) / 2",
      .variance = "((upper - lower + 1)^2 - 1) / 12",
  };

  Requirement requirement() const { return {surely_ordered(lower, upper), "`lower` must be at most `upper`"}; }
  Support support() const { return integers_between(lower, upper); }
  Expr size() const { return upper - lower + 1; }
  Expr log_density(const Expr& /*x*/) const { return -log(size()); }
  Expr log_tail(const Expr& x, Tail tail) const {
    return log((tail == Tail::lower ? x - lower + 1 : upper - x) / size());
  }
  Expr quantile(const Expr& q) const { return lower + max(ceil(q * size() * (1 - 1e-15)) - 1, 0); }
  Moments moments() const { return {(lower + upper) / 2, (square(size()) - 1) / 12, lower}; }
  static double draw(Rng& rng, double lower, double upper) {
    if (lower > upper) return not_a_number;
    const double size = upper - lower + 1;
    return lower +
           (size < 0x1p63 ? static_cast<double>(rng.below(static_cast<std::uint64_t>(size))) : size * rng.uniform());
  }
};

}  // namespace

Forms discrete_uniform_forms() { return {family_of<DiscreteUniform>()}; }

}  // namespace bmod
