#include "lang/numeric/special.hpp"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <cmath>
#include <numbers>

#include "lang/numeric/boost_policy.hpp"

namespace bmod::special {
namespace {

// log x - 1 / 2x - digamma(x)
double digamma_remainder(double x) {
  const double s = 1 / (x * x);
  return s * (1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * (1.0 / 240 - s / 132))));
}

bool is_short_product(double a, double n) { return n >= 0 && n <= 16 && n == std::floor(n) && a > 0 && a < 1e18; }

}  // namespace

double lgamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);  // std::lgamma writes a global, which threads would race for
}

double digamma(double x) {
  if (!std::isfinite(x)) return x > 0 ? x : not_a_number;
  return boost::math::digamma(x, quiet);
}

double trigamma(double x) { return std::isfinite(x) ? boost::math::trigamma(x, quiet) : 1 / x; }

double digamma_rise(double a, double n) {
  if (is_short_product(a, n)) {
    double product = 1, slope = 0;
    for (int i = 0; i < n; ++i) {
      slope = slope * (a + i) + product;
      product *= a + i;
    }
    return slope / product;
  }
  if (std::min(a, a + n) < stirling_from) return digamma(a + n) - digamma(a);
  return std::log1p(n / a) + n / (2 * a * (a + n)) + digamma_remainder(a) - digamma_remainder(a + n);
}

double stirling_remainder(double x) {
  const double s = 1 / (x * x);
  return (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s / 1188)))) / x;
}

double lbeta(double a, double b) {
  if (!(a >= 0 && b >= 0)) return not_a_number;
  const auto [small, large] = std::minmax(a, b);
  if (small == 0) return infinity;
  if (std::isinf(large)) return -infinity;
  if (small < stirling_from) return lgamma(small) - log_rising(large, small);
  const double total = a + b, share = small / total;
  return log_sqrt_two_pi - std::log(large) / 2 + (small - 0.5) * std::log(share) + large * std::log1p(-share) +
         stirling_remainder(a) + stirling_remainder(b) - stirling_remainder(total);
}

double lchoose(double n, double k) {
  if (k < 0 || k > n) return -infinity;
  return k == 0 || k == n ? 0 : -std::log1p(n) - lbeta(n - k + 1, k + 1);
}

double log_rising(double a, double n) {
  if (n == 0) return 0;
  if (is_short_product(a, n)) {
    double product = 1;
    for (int i = 0; i < n; ++i) product *= a + i;
    return std::log(product);
  }
  if (std::min(a, a + n) < stirling_from) return lgamma(a + n) - lgamma(a);
  return (a - 0.5) * std::log1p(n / a) + n * (std::log(a + n) - 1) + stirling_remainder(a + n) - stirling_remainder(a);
}

double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

double log_normal_cdf(double x) {
  if (x > 0) return std::log1p(-normal_cdf(-x));
  if (x > -35) return std::log(normal_cdf(x));
  const double s = 1 / (x * x);  // the asymptotic series of Mills' ratio
  return -x * x / 2 - log_sqrt_two_pi - std::log(-x) +
         std::log1p(-s * (1 - 3 * s * (1 - 5 * s * (1 - 7 * s * (1 - 9 * s)))));
}

double normal_quantile(double p) {
  if (!(p > 0 && p < 1)) return p == 0 ? -infinity : p == 1 ? infinity : not_a_number;
  return 0 - std::numbers::sqrt2 * boost::math::erfc_inv(2 * p, quiet);
}

double beta_quantile(double a, double b, double p) {
  if (!(a > 0 && b > 0 && p >= 0 && p <= 1)) return not_a_number;
  return or_nan([&] { return boost::math::ibeta_inv(a, b, p, quiet); });
}

}  // namespace bmod::special
