// log X is Normal(meanlog, sdlog).
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/intervals.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

struct LogNormal {
  Expr meanlog, sdlog;
  static constexpr std::string_view name = "LogNormal";
  static constexpr Traits traits{
      .id = FamilyId::log_normal, .location = "meanlog", .scale = "sdlog", .on_log_scale = true, .is_gaussian = true};
  static constexpr std::array parameters{Parameter{"meanlog", Domain::real}, Parameter{"sdlog", Domain::positive}};
  static constexpr Textbook textbook{
      .density = "exp(-(log(x) - meanlog)^2 / (2 sdlog^2)) / (x sdlog sqrt(2 π))",
      .mean = "exp(meanlog + sdlog^2 / 2)",
      .variance = "(exp(sdlog^2) - 1) exp(2 meanlog + sdlog^2)",
      .mode = "exp(meanlog - sdlog^2)",
      .cdf = "Φ((log(x) - meanlog) / sdlog)",
  };

  static Support support() { return reals_between(0, infinity); }
  static bool allows_bounds() { return false; }
  Expr log_density(const Expr& x) const {
    const Expr log_x = log_of(x);
    return where_positive(
        x, (-special::log_sqrt_two_pi - log_of(sdlog)) - 0.5 * square(over(log_x - meanlog, sdlog)) - log_x);
  }
  Expr log_tail(const Expr& x, Tail tail) const {
    return log_normal_cdf(mirrored(tail, over(log_of(x) - meanlog, sdlog)));
  }
  Expr quantile(const Expr& q) const { return exp(meanlog + sdlog * normal_quantile(q)); }
  Moments moments() const {
    const Expr v = square(sdlog);
    return {exp(meanlog + v / 2), expm1(v) * exp(2 * meanlog + v), exp(meanlog - v)};
  }
  static double draw(Rng& rng, double meanlog, double sdlog) { return std::exp(meanlog + sdlog * rng.normal()); }
};

std::vector<Expr> with_interval(const std::vector<Expr>& given) {
  return normal_with_interval({log(given[0]), log(given[1]), given[2]});
}

}  // namespace

Forms log_normal_forms() {
  const auto family = family_of<LogNormal>();
  return {family, by_interval(Domain::positive_interval, family, with_interval)};
}

}  // namespace bmod
