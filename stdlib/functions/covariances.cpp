// Covariance matrices for Gaussian processes. Rasmussen and Williams (2006), section 4.2.
#include <array>
#include <cmath>
#include <numbers>

#include "lang/base/limits.hpp"
#include "lang/graph/special.hpp"
#include "stdlib/functions/operands.hpp"
#include "stdlib/functions/sections.hpp"
#include "stdlib/nugget.hpp"

namespace bmod {
namespace {

Array positive(const Bound& call, std::string_view parameter, const Shape& shape = {}) {
  Array x = complete_numbers(call, parameter);
  if (!x.shape.empty() && (x.shape.size() != shape.size() || x.data.size() != size_of(shape))) {
    throw wrong_argument(call, parameter,
                         shape.empty() ? "a single number" : "a number, or one for each column of `x`");
  }
  if (x.data.known() && (!(x.data.range().low > 0) || has_nan(x.data)))
    throw wrong_argument(call, parameter, "positive");
  return x;
}

// The points of a kernel: the elements of a vector, or the rows of a matrix.
class Points {
 public:
  explicit Points(const Bound& call) : x_(complete_numbers(call, "x")) {
    if (has_columns_first(call["x"])) x_ = transposed(x_);
    if (x_.shape.empty() || x_.shape.size() > 2) throw wrong_argument(call, "x", "a vector, or a row for each point");
    const Shape columns(x_.shape.begin() + 1, x_.shape.end());
    const Array length = positive(call, "length", columns);
    length_ = stretch(length.data, length.shape, columns);
    const Array amplitude = complete_numbers(call, "amplitude");
    if (!amplitude.shape.empty()) throw wrong_argument(call, "amplitude", "a single number");
    amplitude_ = amplitude.data;
    n_ = x_.shape[0].length();
    width_ = size_of(columns);
    limits::check_array_size(static_cast<double>(n_) * static_cast<double>(n_));
  }

  // In units of the length, for each pair in the lower triangle. With one length the distances stay known.
  Expr squared_distance() const {
    if (length_.size() == 1) return sum_of_squares(1.0) / square(length_);
    return sum_of_squares(1 / square(length_));
  }

  Expr distance() const {
    if (length_.size() == 1) return root(sum_of_squares(1.0)) / length_;
    return root(squared_distance());
  }

  // The same for the chords of a circle that each column goes round once in its period, in units of its diameter.
  Expr squared_chord(const Bound& call) const {
    const Shape columns(x_.shape.begin() + 1, x_.shape.end());
    const Array given = positive(call, "period", columns);
    const Expr period = stretch(given.data, given.shape, columns);
    Expr total = broadcast(0.0, n_ * (n_ + 1) / 2);
    for (std::size_t k = 0; k < width_; ++k)
      total = total + square(sin(std::numbers::pi / element(period, k) * gaps(k))) / square(element(length_, k));
    return total;
  }

  // A kernel is never indefinite, but rounding makes it so at close points. The nugget is far more than that rounding.
  Array covariance(const Expr& correlation) const {
    constexpr std::size_t most_tested = 2000;
    Index mirrored(n_ * n_), on_diagonal(n_);
    for (std::size_t i = 0, pair = 0; i < n_; ++i) {
      for (std::size_t j = 0; j <= i; ++j) mirrored[i * n_ + j] = mirrored[j * n_ + i] = on_diagonal[i] = pair++;
    }
    const bool is_sound = n_ < 2 || (correlation.known() && n_ <= most_tested &&
                                     is_definite_by(gather(correlation, mirrored), n_, kernel_nugget));
    const Expr nugget = is_sound ? 0.0 : scatter_add(kernel_nugget, std::move(on_diagonal), correlation.size());
    return {gather(square(amplitude_) * (correlation + nugget), std::move(mirrored)), {x_.shape[0], x_.shape[0]}};
  }

 private:
  // The slope of sqrt is infinite at 0, where the distance of a point from itself does not change at all.
  static Expr root(const Expr& x) { return select(equal(x, 0), 0, sqrt(x)); }

  Expr gaps(std::size_t column) const {
    Index first, second;
    for (std::size_t i = 0; i < n_; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        first.push_back(i * width_ + column);
        second.push_back(j * width_ + column);
      }
    }
    return gather(x_.data, std::move(first)) - gather(x_.data, std::move(second));
  }

  Expr sum_of_squares(const Expr& weights) const {
    Expr total = broadcast(0.0, n_ * (n_ + 1) / 2);
    for (std::size_t k = 0; k < width_; ++k) total = total + element(weights, k) * square(gaps(k));
    return total;
  }

  Array x_;
  Expr length_, amplitude_;
  std::size_t n_, width_;
};

// E exp(-t nu / s) with s ~ Gamma(nu, 1), to first order in 1 / nu. For a large nu the terms of the full form cancel.
double nearly_rbf_correlation(double t, double nu) {
  const double limit = std::exp(-t);
  return limit == 0 ? 0 : limit * (1 + t * (t / 2 - 1) / nu);
}

// 2^(1 - nu) / Gamma(nu) * r^nu * K_nu(r), by its form as a mixture: E exp(-r^2 / 4s) with s ~ Gamma(nu, 1).
// The trapezoid rule in log s converges geometrically, and unlike the Bessel function this cannot overflow.
double matern_correlation(double r, double nu) {
  if (!(r >= 0 && nu > 0 && std::isfinite(nu))) return not_a_number;
  if (r == 0) return 1;
  if (nu > 1e5) return nearly_rbf_correlation(r / nu * r / 4, nu);
  if (r > 1e5) return 0;  // to a double's range; the terms below would be lost in rounding
  const double curvature = std::hypot(nu, r), peak = (nu + curvature) / 2, pull = r / peak * r / 4;
  const double step = std::min(0.2, 0.5 / std::sqrt(curvature));
  double total = 1;
  for (const double side : {-step, step}) {
    double term = 1;
    for (double u = side; term > 1e-17; u += side) {
      term = std::exp(nu * u - peak * std::expm1(u) - pull * std::expm1(-u));
      if (term > 0) total += term;
    }
  }
  return step * total * std::exp(nu * std::log(peak) - peak - pull - special::lgamma(nu));
}

const Special matern_function{
    "matern", [](const double* x) { return matern_correlation(x[0], x[1]); }, nullptr, {0, 1}};

Value rbf_kernel(const Bound& call) {
  const Points points(call);
  return points.covariance(exp(-0.5 * points.squared_distance()));
}

Value matern_kernel(const Bound& call) {
  const Expr nu = positive(call, "nu").data;
  if (nu.is_all(infinity)) return rbf_kernel(call);
  const Points points(call);
  const Expr r = sqrt(2 * nu) * points.distance();
  if (nu.is_all(0.5)) return points.covariance(exp(-r));
  if (nu.is_all(1.5)) return points.covariance((1 + r) * exp(-r));
  if (nu.is_all(2.5)) return points.covariance((1 + r + square(r) / 3) * exp(-r));
  return points.covariance(select(equal(r, 0), 1, bmod::call(matern_function, {r, nu})));
}

Value periodic_kernel(const Bound& call) {
  const Points points(call);
  return points.covariance(exp(-2 * points.squared_chord(call)));
}

constexpr std::array covariance_builtins{
    Builtin{.signature = "rbf_kernel(x, amplitude, length)",
            .kind = "Matrices",
            .help = "amplitude^2 * exp(-d^2 / (2 * length^2)), where d is the distance between two elements or rows of "
                    "x. `length` may have a value for each column.",
            .example = "rbf_kernel([0, 1], 2, 1.5)",
            .call = rbf_kernel,
            .ties_rows = true},
    Builtin{.signature = "matern_kernel(x, amplitude, length, nu)",
            .kind = "Matrices",
            .help = "The Matern covariance of smoothness nu, in sqrt(2 * nu) * d / length. It is quickest at 0.5, 1.5 "
                    "and 2.5.",
            .example = "matern_kernel([0, 1], 2, 1.5, 2.5)",
            .call = matern_kernel,
            .ties_rows = true},
    Builtin{.signature = "periodic_kernel(x, amplitude, length, period)",
            .kind = "Matrices",
            .help = "amplitude^2 * exp(-2 * sin(pi * d / period)^2 / length^2), with a factor for each column of x.",
            .example = "periodic_kernel([0, 1], 2, 1.5, 12)",
            .call = periodic_kernel,
            .ties_rows = true},
};

}  // namespace

std::span<const Builtin> covariance_functions() { return covariance_builtins; }

}  // namespace bmod
