// The failures before the first success, or with start = 1 the trials.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct Geometric {
  Expr p, start;
  static constexpr std::string_view name = "Geometric";
  static constexpr Traits traits{.id = FamilyId::geometric};
  static constexpr std::array parameters{Parameter{"p", Domain::positive_probability},
                                         Parameter{"start", Domain::zero_or_one, 0}};
  static constexpr Textbook textbook{
      .density = "p (1 - p)^(x - start)",
      .mean = "start + (1 - p) / p",
      .variance = "(1 - p) / p^2",
      .cdf = "1 - (1 - p)^(x - start + 1)",
  };

  Support support() const { return integers_between(start, infinity); }
  Expr log_density(const Expr& x) const { return Chance::of(p).log_weight(1, x - start); }
  Expr log_tail(const Expr& x, Tail tail) const { return from_log_sf(tail, (x - start + 1) * log_complement(p)); }
  Expr quantile(const Expr& q) const { return start + max(ceil(log1p(-q) / log1p(-p) * (1 - 1e-13)) - 1, 0); }
  Moments moments() const { return {start + (1 - p) / p, (1 - p) / square(p), start}; }
  static double draw(Rng& rng, double p, double start) {
    return start + std::floor(rng.exponential() / -std::log1p(-p));
  }
};

}  // namespace

Forms geometric_forms() { return {family_of<Geometric>()}; }

}  // namespace bmod
