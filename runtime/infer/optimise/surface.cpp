#include "runtime/infer/optimise/surface.hpp"

#include <cmath>

#include "lang/graph/differentiate.hpp"
#include "runtime/infer/ellipse.hpp"

namespace bmod {
namespace {

// Central differences, or one-sided ones beside a wall.
void append_differences(const Surface::Evaluate& heights, std::span<const double> point, std::vector<double>& slopes) {
  const std::size_t d = point.size();
  const auto step = [&](std::size_t i) { return 4e-6 * (std::abs(point[i]) + 0.1); };
  std::vector<double> rows;
  for (std::size_t row = 0; row <= 2 * d; ++row) rows.insert(rows.end(), point.begin(), point.end());
  for (std::size_t i = 0; i < d; ++i) {
    rows[2 * i * d + i] += step(i);
    rows[(2 * i + 1) * d + i] -= step(i);
  }
  const std::vector<double> found = heights(rows);
  const double here = slopes.emplace_back(found.back());
  for (std::size_t i = 0; i < d; ++i) {
    const double ahead = found[2 * i] - here, behind = here - found[2 * i + 1];
    slopes.push_back((std::isinf(ahead) ? behind : std::isinf(behind) ? ahead : (ahead + behind) / 2) / step(i));
  }
}

}  // namespace

double rounding_in(double height) { return 2e-14 * (std::abs(height) + 10); }

Surface surface_of(Target& target) {
  const std::size_t d = target.dimension();
  const auto slopes = [&target, d](std::span<const double> rows) { return target.evaluate(rows, rows.size() / d); };
  const auto heights = [slopes, d](std::span<const double> rows) {
    const std::vector<double> all = slopes(rows);
    std::vector<double> firsts;
    for (std::size_t i = 0; i < all.size(); i += d + 1) firsts.push_back(all[i]);
    return firsts;
  };
  return {d, heights, slopes};
}

Surface surface_of(const Expr& free, const Expr& log_density, std::size_t& gradient_count, std::size_t threads) {
  const std::size_t d = free.size();
  const Surface::Evaluate heights = [=, program =
                                            std::make_shared<std::optional<Program>>()](std::span<const double> rows) {
    if (!*program) program->emplace(std::span(&free, 1), std::span(&log_density, 1), threads);
    std::vector<double> found = (*program)->evaluate(rows, rows.size() / d);
    for (double& height : found) height = std::fmax(height, -infinity);
    return found;
  };
  if (!has_gradient(log_density, {&free, 1})) {
    return {d, heights, [heights, d](std::span<const double> rows) {
              std::vector<double> slopes;
              for (std::size_t row = 0; row * d < rows.size(); ++row)
                append_differences(heights, row_of(rows, d, row), slopes);
              return slopes;
            }};
  }
  return {d, heights,
          [=, &gradient_count, target = std::make_shared<std::optional<Target>>()](std::span<const double> rows) {
            if (!*target) target->emplace(free, log_density, gradient_count, std::span<const Expr>(), threads);
            return (*target)->evaluate(rows, rows.size() / d);
          }};
}

Surface Section::surface() const {
  const auto slopes = [this](std::span<const double> rows) {
    const std::vector<double> all = whole_.slopes(widened(rows));
    std::vector<double> kept;
    for (std::size_t first = 0; first < all.size(); first += whole_.dimension + 1) {
      kept.push_back(all[first]);
      for (const std::size_t i : coordinates_) kept.push_back(all[first + 1 + i]);
    }
    return kept;
  };
  return {coordinates_.size(), [this](std::span<const double> rows) { return whole_.heights(widened(rows)); }, slopes};
}

std::vector<double> Section::narrowed(std::span<const double> row) const {
  std::vector<double> kept;
  for (const std::size_t i : coordinates_) kept.push_back(row[i]);
  return kept;
}

std::vector<double> Section::widened(std::span<const double> rows) const {
  std::vector<double> wide;
  for (std::size_t next = 0; next < rows.size();) {
    const std::size_t first = wide.size();
    wide.insert(wide.end(), point_.begin(), point_.end());
    for (const std::size_t i : coordinates_) wide[first + i] = rows[next++];
  }
  return wide;
}

}  // namespace bmod
