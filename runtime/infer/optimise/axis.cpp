#include "runtime/infer/optimise/axis.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace bmod {

std::vector<double> AxisSearch::heights_at(std::span<const double> positions) const {
  return Section(surface_, summit_.point, {static_cast<std::uint32_t>(i_)}).surface().heights(positions);
}

bool AxisSearch::move_to_best(std::span<const double> positions, std::span<const double> heights, double least_gain) {
  const auto best = static_cast<std::size_t>(std::ranges::max_element(heights) - heights.begin());
  if (!(heights[best] > summit_.height + least_gain && heights[best] < infinity)) return false;
  summit_.point[i_] = positions[best];
  summit_.height = heights[best];
  return true;
}

void AxisSearch::survey() {
  constexpr std::size_t rungs = 32;
  const double magnitude = std::max(std::abs(position()), 1.0);
  const auto distance = [&](std::size_t rung) { return magnitude * std::pow(5.0, static_cast<double>(rung) - 19); };
  std::vector<double> positions;
  for (std::size_t k = 0; k < 2 * rungs; ++k)
    positions.push_back(position() + (k < rungs ? -1 : 1) * distance(k % rungs));
  const std::vector<double> heights = heights_at(positions);
  // The gentler side gives the scale, since the other may be a wall. A side that never falls says nothing.
  double scale = 0;
  for (const std::size_t first : {std::size_t{0}, rungs}) {
    std::size_t rung = 0;
    while (rung < rungs && heights[first + rung] > summit_.height - 0.25) ++rung;
    if (rung < rungs) scale = std::max(scale, distance(rung) / 2);
  }
  summit_.scales[i_] = scale > 0 ? scale : magnitude;
  move_to_best(positions, heights, 100 * rounding_in(summit_.height));
}

void AxisSearch::refine() {
  const double scale = summit_.scales[i_];
  std::array<double, lanes> positions{};
  for (double step = scale / 2; step > 1e-17 * (std::abs(position()) + scale); step /= 4) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      positions[lane] = position() + step * (static_cast<double>(lane) - (lane < 4 ? 4 : 3));
    }
    move_to_best(positions, heights_at(positions), step > 1e-6 * scale ? rounding_in(summit_.height) : 0);
  }
  // A kink is often at exactly 0, as under a Laplace prior.
  const std::array zero{0.0};
  if (std::abs(position()) < 1e-8 * scale) move_to_best(zero, heights_at(zero), -rounding_in(summit_.height));
}

bool AxisSearch::is_corner() const {
  const double step = 1e-6 * summit_.scales[i_];
  const std::vector<double> heights = heights_at(std::array{position() - step, position() + step});
  return 2 * summit_.height - heights[0] - heights[1] > 1e-10 + 10 * rounding_in(summit_.height);
}

AxisSearch::End AxisSearch::try_end(double side) {
  // The farthest of these may be the bound itself, where a density can be undefined, or so near it that rounding spoils
  // the density. A nearer one serves if the height has levelled off by then.
  const std::array far{side * (std::max(side * position(), 15.0) + 30), side * 30, side * 20};
  const std::vector<double> far_heights = heights_at(far);
  const double rounding = rounding_in(summit_.height);
  const bool has_levelled = std::abs(far_heights[1] - far_heights[2]) < 1e-6;
  const auto serves = [&](std::size_t k) {
    return far_heights[k] >= summit_.height - 10 * rounding &&
           (k == 0 || has_levelled || far_heights[k - 1] == -infinity);
  };
  const std::size_t chosen = serves(0) ? 0 : serves(1) ? 1 : 2;
  if (!serves(chosen)) return End::lower;
  const double end = far_heights[chosen];
  if (end == infinity) return End::unbounded;

  std::vector<double> positions{far[chosen] - 5 * side};
  for (int depth = chosen == 0 ? 40 : 20; depth > -39; --depth) positions.push_back(side * depth);
  const std::vector<double> heights = heights_at(positions);
  if (end > heights[0] + 1e-3) return End::unbounded;
  // A climb can overshoot to where the gradient is too faint to lead back.
  if (*std::ranges::max_element(heights) > end + 10 * rounding) {
    move_to_best(positions, heights, 0);
    return End::lower;
  }
  // A smooth slope fades out towards the end. One that stops short has reached a plateau.
  const auto first_drop = std::ranges::find_if(heights, [&](double h) { return h < end - 10 * rounding; });
  if (first_drop == heights.end() || *first_drop < end - 1e7 * rounding) return End::lower;
  summit_.point[i_] = far[chosen];
  summit_.height = end;
  return End::highest;
}

}  // namespace bmod
