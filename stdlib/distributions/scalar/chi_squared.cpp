// A Gamma with shape df / 2 and rate 1 / 2.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct ChiSquared {
  Expr df;
  static constexpr std::string_view name = "ChiSquared";
  static constexpr Traits traits{.id = FamilyId::chi_squared};
  static constexpr std::array parameters{Parameter{"df", Domain::positive}};
  static constexpr Textbook textbook{
      .mean = "df",
      .variance = "2 df",
      .mode = "df - 2",
  };

  static Support support() { return reals_between(0, infinity); }
  bool allows_bounds() const { return df.is_all(2); }
  Expr log_density(const Expr& x) const { return make_dist(FamilyId::gamma, {df / 2, 0.5}, x.size()).log_density(x); }
  Expr log_tail(const Expr& x, Tail tail) const { return log_gamma_tail(df / 2, x / 2, tail); }
  Expr quantile(const Expr& q) const { return 2 * gamma_quantile(df / 2, q); }
  Moments moments() const { return {df, 2 * df, max(df - 2, 0)}; }
  static double draw(Rng& rng, double df) { return 2 * rng.gamma(df / 2); }
};

}  // namespace

Forms chi_squared_forms() { return {family_of<ChiSquared>()}; }

}  // namespace bmod
