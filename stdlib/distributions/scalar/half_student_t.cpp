// |X|, where X is StudentT(df, 0, scale).
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct HalfStudentT {
  Expr df, scale;
  static constexpr std::string_view name = "HalfStudentT";
  static constexpr Traits traits{.id = FamilyId::half_student_t, .has_power_tail = true, .tail_index = "df"};
  static constexpr std::array parameters{Parameter{"df", Domain::positive}, Parameter{"scale", Domain::positive}};

  static Support support() { return reals_between(0, infinity); }
  Expr log_density(const Expr& x) const {
    return log_student_density(df, over(x, scale)) + (std::numbers::ln2 - log_of(scale));
  }
  Expr log_tail(const Expr& x, Tail tail) const {
    const Expr z = over(x, scale), odds = square(z) / df;
    if (tail == Tail::upper) return std::numbers::ln2 + log_student_cdf(df, -z);
    return log_beta_tail(0.5, df / 2, 1 / (1 + 1 / odds), 1 / (1 + odds), tail);
  }
  Expr quantile(const Expr& q) const {
    const Expr share = beta_quantile(0.5, df / 2, q);
    const Expr near_zero = sqrt(df * share / (1 - share));
    return scale * select(less(q, 1e-3), near_zero, -student_quantile(df, (1 - q) / 2));
  }
  Moments moments() const {
    const Expr has_mean = less(1, df);
    const Expr mean = 2 * scale * sqrt(df / std::numbers::pi) * exp(log_rising(df / 2, 0.5)) / (df - 1);
    return {select(has_mean, mean, infinity),
            select(less(2, df), square(scale) * df / (df - 2) - square(mean), infinity), 0};
  }
  static double draw(Rng& rng, double df, double scale) {
    const double z = std::abs(rng.normal());
    return scale * z * std::sqrt(df / 2 / rng.gamma(df / 2));
  }
};

}  // namespace

Forms half_student_t_forms() { return {family_of<HalfStudentT>()}; }

}  // namespace bmod
