#include "runtime/infer/optimise/joint.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/optimise/evolution.hpp"

namespace bmod {
namespace {

// Any two numbers differ in some bit of their positions.
bool has_bit(std::size_t position, std::size_t bit) { return ((position >> bit) & 1U) != 0; }
std::size_t bits_for(std::size_t count) { return std::bit_width(count - 1); }

Summit lowest_from(const Joint& function, const std::vector<double>& start, const std::vector<double>& tilt, Rng& rng) {
  const std::size_t n = start.size();
  const auto heights = [&](std::span<const double> rows) {
    if (Run::current().deadline.is_up()) return std::vector<double>(rows.size() / n, -infinity);
    std::vector<double> found = function.values_at(rows).values;
    for (std::size_t k = 0; k < found.size(); ++k)
      found[k] = std::isnan(found[k]) ? -infinity : -found[k] - dot(row_of(rows, n, k), tilt);
    return found;
  };
  Summit summit{start, heights(start)[0], function.scales};
  for (double& scale : summit.scales) scale *= 5;
  evolve({.dimension = n, .heights = heights}, summit, rng);
  return summit;
}

}  // namespace

bool are_tied(const Joint& function, const std::vector<double>& place) {
  std::vector<double> rows;
  Rng rng(key_of("ties"));
  std::vector<double> steps(place.size());
  for (std::size_t bit = 0; bit < bits_for(place.size()); ++bit) {
    for (const double reach : {0.01, -0.01, 0.1, -0.1, 0.3, -0.3, 1.0, -1.0}) {
      if (reach > 0) rng.fill_normal(steps);
      for (std::size_t corner = 0; corner < 4; ++corner) {
        for (std::size_t i = 0; i < place.size(); ++i)
          rows.push_back(place[i] +
                         (has_bit(corner, has_bit(i, bit) ? 1 : 0) ? reach * steps[i] * function.scales[i] : 0));
      }
    }
  }
  if (rows.empty()) return false;
  const Readings found = function.values_at(rows);
  for (std::size_t k = 0; k < found.values.size(); k += 4) {
    const std::span<const double> at = std::span(found.values).subspan(k, 4);
    double noise = 0;
    for (std::size_t j = 0; j < 4; ++j) noise += 1e-11 * std::abs(at[j]) + 3 * found.error(k + j);
    if (!std::isfinite(noise) || std::abs(at[0] - at[1] - at[2] + at[3]) > noise) return true;
  }
  return false;
}

// It has settled when a fresh search gains nothing.
JointMinimum minimise_jointly(const Joint& function, const std::vector<double>& start) {
  constexpr int most_searches = 6;
  Rng rng(key_of("joint minimum"));
  const std::vector<double> level(start.size());
  Summit best = lowest_from(function, start, level, rng);
  JointMinimum found{.errors = level};
  for (int search = 1; search < most_searches && !found.is_settled; ++search) {
    const Summit last = std::exchange(best, lowest_from(function, best.point, level, rng));
    const double noise = 100 * rounding_in(best.height) + function.values_at(best.point).error(0);
    found.is_settled = best.height - last.height <= noise && !Run::current().deadline.is_up();
    for (std::size_t i = 0; i < start.size(); ++i) {
      found.errors[i] = std::abs(best.point[i] - last.point[i]) + 1e-6 * function.scales[i];
    }
  }
  found.place = best.point;
  return found;
}

std::vector<double> shifts_under_tilt(const Joint& function, const std::vector<double>& place,
                                      const std::vector<double>& slopes) {
  Rng rng(key_of("tilted minimum"));
  std::vector<double> shifts(place.size());
  for (std::size_t bit = 0; bit <= bits_for(place.size()); ++bit) {
    std::vector<double> tilt = slopes;
    for (std::size_t i = 0; i < tilt.size(); ++i) tilt[i] *= has_bit(i, bit) ? -1 : 1;
    const std::vector<double> moved = lowest_from(function, place, tilt, rng).point;
    for (std::size_t i = 0; i < tilt.size(); ++i) {
      const bool is_known = !Run::current().deadline.is_up();
      shifts[i] = std::max(shifts[i], is_known ? std::abs(moved[i] - place[i]) : function.scales[i]);
    }
  }
  return shifts;
}

}  // namespace bmod
