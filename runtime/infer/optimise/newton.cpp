// Each Hessian is taken in the frame that whitens the one before, so neither scale nor collinearity costs digits.
#include "runtime/infer/optimise/newton.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/ellipse.hpp"

namespace bmod {
namespace {

std::vector<double> product(std::vector<double> left, std::vector<double> right, Dimensions dimensions) {
  return matmul(Expr(std::move(left)), Expr(std::move(right)), dimensions)->values;
}

// Minus the Hessian, in the frame's coordinates. The step is in standard deviations.
std::vector<double> curvature_in(const Surface& surface, const Mode& mode, double difference_step) {
  const std::size_t d = surface.dimension;
  std::vector<double> falls(d * d), rows;
  for (std::size_t first = 0; first < d; first += lanes) {
    const std::size_t count = std::min(lanes, d - first);
    rows.clear();
    for (std::size_t k = 0; k < 2 * count; ++k) {
      const double step = k % 2 == 0 ? -difference_step : difference_step;
      for (std::size_t i = 0; i < d; ++i) rows.push_back(mode.point[i] + step * mode.factor[i * d + first + k / 2]);
    }
    const std::vector<double> slopes = surface.slopes(rows);
    for (std::size_t k = 0; k < 2 * count; ++k) {
      const std::span<const double> found = row_of(slopes, d + 1, k);
      const double weight = std::isfinite(found[0]) ? (k % 2 == 0 ? 0.5 : -0.5) / difference_step : not_a_number;
      add_scaled({&falls[(first + k / 2) * d], d}, weight, found.subspan(1));
    }
  }
  std::vector<double> curvature = product(std::move(falls), mode.factor, {d, d, d});
  for (std::size_t i = 0; i < d; ++i) {
    for (std::size_t j = 0; j < i; ++j)
      curvature[i * d + j] = curvature[j * d + i] = (curvature[i * d + j] + curvature[j * d + i]) / 2;
  }
  return curvature;
}

// Lower triangular G with G G' the inverse of the matrix, or nothing. Reversing rows and columns turns upper into
// lower.
std::vector<double> inverse_root(std::vector<double> matrix, std::size_t d) {
  std::ranges::reverse(matrix);
  std::vector<double> root = cholesky_factor(std::move(matrix), d);
  if (root.empty()) return root;
  root = trisolve(Expr(std::move(root)), diagonal_matrix(broadcast(1.0, d)), d, true)->values;
  std::ranges::reverse(root);
  return root;
}

enum class Frame : std::uint8_t { lost, damped, changed, confirmed };

// Fits the frame to the curvature here, adding to the diagonal of one that is not positive definite.
Frame refit_frame(const Surface& surface, Mode& mode, double difference_step = 1e-3) {
  const std::size_t d = surface.dimension;
  const std::vector<double> curvature = curvature_in(surface, mode, difference_step);
  if (!std::ranges::all_of(curvature, [](double x) { return std::isfinite(x); })) return Frame::lost;
  std::vector<double> root = inverse_root(curvature, d);
  Frame frame = root.empty() ? Frame::damped : Frame::confirmed;
  for (double damping = 1e-4; root.empty(); damping *= 30) {
    if (damping > 1e8) return Frame::lost;
    std::vector<double> damped = curvature;
    for (std::size_t i = 0; i < d; ++i) damped[i * d + i] += damping * (std::abs(curvature[i * d + i]) + 1);
    root = inverse_root(std::move(damped), d);
  }
  for (std::size_t i = 0; i < d && frame == Frame::confirmed; ++i) {
    if (std::abs(root[i * d + i] - 1) > 0.05) frame = Frame::changed;
  }
  mode.factor = product(std::move(mode.factor), std::move(root), {d, d, d});
  return frame;
}

struct Step {
  std::vector<double> direction;
  double promise = 0;  // its squared length in standard deviations
};

Step step_from(const Surface& surface, const Mode& mode) {
  const std::size_t d = surface.dimension;
  const std::vector<double> slopes = surface.slopes(mode.point);
  std::vector<double> whitened(d), direction(d);
  for (std::size_t i = 0; i < d; ++i) add_scaled({whitened.data(), i + 1}, slopes[i + 1], row_of(mode.factor, d, i));
  for (std::size_t i = 0; i < d; ++i) direction[i] = dot(row_of(mode.factor, d, i), whitened);
  return {std::move(direction), dot(whitened, whitened)};
}

// Tries a length on each lane, and gives the height gained. A short whole step is trusted where heights cannot judge
// it: terms that cancel leave them far more noise than their own size shows.
double take(const Surface& surface, const Step& step, bool is_trusted, Mode& mode) {
  constexpr std::array<double, lanes> lengths{1, 0.5, 2, 6, 0.2, 0.04, 3e-3, 1e-4};
  std::vector<double> rows;
  for (const double length : lengths) {
    for (std::size_t i = 0; i < surface.dimension; ++i) rows.push_back(mode.point[i] + length * step.direction[i]);
  }
  const std::vector<double> heights = surface.heights(rows);
  const double rounding = rounding_in(mode.log_density);
  const bool is_whole = is_trusted && step.promise < 1e-6 && heights[0] >= mode.log_density - 1e3 * rounding - 1e-6;
  const auto best = static_cast<std::size_t>(is_whole ? 0 : std::ranges::max_element(heights) - heights.begin());
  const double gain = heights[best] - mode.log_density;
  if (!is_whole && !(gain > rounding && gain < infinity)) return 0;
  std::ranges::copy(row_of(rows, surface.dimension, best), mode.point.begin());
  mode.log_density = heights[best];
  return gain;
}

// On a slope that only levels off, wide differences can repeat a Hessian by chance. A hill falls away on every side.
bool falls_all_round(const Surface& surface, const Mode& mode) {
  constexpr double distance = 0.1, least_drop = 0.05 * distance * distance;
  const std::size_t d = surface.dimension;
  std::vector<double> rows;
  for (std::size_t k = 0; k < 2 * d; ++k) {
    for (std::size_t i = 0; i < d; ++i)
      rows.push_back(mode.point[i] + (k < d ? distance : -distance) * mode.factor[i * d + k % d]);
  }
  return std::ranges::max(surface.heights(rows)) < mode.log_density - least_drop;
}

}  // namespace

Mode newton(const Surface& surface, const Summit& start, std::size_t most_steps) {
  constexpr double small_promise = 1e-9;
  constexpr std::size_t most_idle_steps = 4;
  Mode mode{start.point, start.height, false, diagonal_matrix(Expr(start.scales))->values};
  Frame frame = Frame::lost;
  for (std::size_t steps = 0, idle = 0; steps < most_steps && idle < most_idle_steps && !mode.converged; ++steps) {
    frame = refit_frame(surface, mode);
    if (frame == Frame::lost) {
      for (double& entry : mode.factor) entry *= 1e-2;  // the differences may have reached over a wall
      ++idle;
      continue;
    }
    const Step step = step_from(surface, mode);
    mode.converged = frame == Frame::confirmed && step.promise < small_promise;
    idle = take(surface, step, frame == Frame::confirmed, mode) > small_promise ? 0 : idle + 1;
  }
  if (frame != Frame::confirmed || !falls_all_round(surface, mode)) {
    mode.converged = false;
    mode.factor.clear();
  }
  if (!mode.factor.empty()) mode.log_determinant = Ellipse{mode.point, mode.factor}.log_determinant();
  return mode;
}

void fit_broad_shape(const Surface& surface, Mode& mode) {
  constexpr int most_rounds = 16;
  mode.factor = diagonal_matrix(broadcast(1e-2, surface.dimension))->values;
  Frame frame = Frame::changed;
  for (int round = 0; round < most_rounds && frame != Frame::confirmed && frame != Frame::lost; ++round)
    frame = refit_frame(surface, mode, 1);
  if (frame == Frame::lost || frame == Frame::damped) return mode.factor.clear();
  mode.log_determinant = Ellipse{mode.point, mode.factor}.log_determinant();
}

std::vector<double> newton_step(const Surface& surface, const Mode& mode) { return step_from(surface, mode).direction; }

}  // namespace bmod
