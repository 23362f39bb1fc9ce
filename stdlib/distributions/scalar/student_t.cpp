// p(x) is in proportion to (1 + z^2 / df)^(-(df + 1) / 2), with z = (x - loc) / scale
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct StudentT {
  Expr df, loc, scale;
  static constexpr std::string_view name = "StudentT";
  static constexpr Traits traits{
      .id = FamilyId::student_t, .location = "loc", .scale = "scale", .has_power_tail = true, .tail_index = "df"};
  static constexpr std::array parameters{Parameter{"df", Domain::positive}, Parameter{"loc", Domain::real, 0},
                                         Parameter{"scale", Domain::positive, 1}};
  static constexpr Textbook textbook{
      .mean = "loc",
      .variance = "scale^2 df / (df - 2)",
      .mode = "loc",
      .cdf = "T((x - loc) / scale, df)",
  };

  static Support support() { return {}; }
  Expr log_density(const Expr& x) const { return log_student_density(df, over(x - loc, scale)) - log_of(scale); }
  Expr log_tail(const Expr& x, Tail tail) const { return log_student_cdf(df, mirrored(tail, over(x - loc, scale))); }
  Expr quantile(const Expr& q) const { return loc + scale * student_quantile(df, q); }
  Moments moments() const {
    const Expr has_mean = less(1, df);
    const Expr variance = select(less(2, df), square(scale) * df / (df - 2), select(has_mean, infinity, not_a_number));
    return {select(has_mean, loc, not_a_number), variance, loc};
  }
  static double draw(Rng& rng, double df, double loc, double scale) {
    const double z = rng.normal();
    return loc + scale * z * std::sqrt(df / 2 / rng.gamma(df / 2));
  }
};

}  // namespace

Forms student_t_forms() { return {family_of<StudentT>()}; }

}  // namespace bmod
