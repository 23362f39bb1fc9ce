#include "runtime/infer/quadrature/summits.hpp"

#include <algorithm>

#include "lang/graph/differentiate.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/optimise/modes.hpp"
#include "runtime/infer/prior_draws.hpp"

namespace bmod::quadrature {
namespace {

constexpr std::size_t scan_side = 20;

// The local maxima of the scan, and then its other high points.
std::vector<double> starts_from_scan(Space& space) {
  std::vector<Point> points;
  const std::vector<double> ys = scan_places(space.reach(1), scan_side);
  for (const double x : scan_places(space.reach(0), scan_side)) {
    for (const double y : ys) points.push_back({x, y});
  }
  const std::vector<double> values = space.log_density_at(points);
  const auto is_maximum = [&](std::size_t k) {
    const std::size_t i = k / scan_side, j = k % scan_side;
    const auto is_above = [&](bool exists, std::size_t other) { return !exists || values[k] >= values[other]; };
    return is_above(i > 0, k - scan_side) && is_above(i + 1 < scan_side, k + scan_side) && is_above(j > 0, k - 1) &&
           is_above(j + 1 < scan_side, k + 1);
  };
  Index order = consecutive(points.size());
  std::erase_if(order, [&](std::size_t k) { return values[k] == -infinity; });
  std::ranges::stable_sort(order, std::greater<>(), [&](std::size_t k) { return values[k]; });
  const auto maxima =
      static_cast<std::size_t>(std::stable_partition(order.begin(), order.end(), is_maximum) - order.begin());
  order.resize(std::min(order.size(), maxima > lanes / 2 ? 2 * lanes : lanes));
  std::vector<double> starts;
  for (const std::size_t k : order) starts.insert(starts.end(), points[k].begin(), points[k].end());
  return starts;
}

// For a density that is 0 all over the scan, as under a prior with a steep tail that lies far from the origin.
std::vector<double> starts_from_priors(Space& space) {
  Rng rng(key_of("starts from the priors"));
  const std::vector<double> rows = PriorDraws(space.part(), space.coordinates()).draw(2 * lanes, rng);
  std::vector<double> starts;
  for (std::size_t k = 0; k < rows.size(); k += 2) {
    const Point point{rows[k], rows[k + 1]};
    if (space.log_density_at({&point, 1})[0] > -infinity) starts.insert(starts.end(), point.begin(), point.end());
  }
  return starts;
}

// The other peaks on the two lines through a summit, which are searched far more finely than the plane can be.
std::vector<double> starts_beside(Space& space, const Summit& summit, bool& has_dips) {
  std::vector<double> starts;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const Survey line = survey_of(space, axis, summit.place[1 - axis]);
    has_dips = has_dips || !line.dips.empty();
    for (const Peak& peak : std::span(line.peaks).first(std::min(line.peaks.size(), lanes))) {
      Point start = summit.place;
      start[axis] = peak.place;
      if (std::abs(peak.place - summit.place[axis]) > 2 * peak.scale)
        starts.insert(starts.end(), start.begin(), start.end());
    }
  }
  return starts;
}

// Such a peak would be weighed as if it were as wide as the gap between two doubles.
bool is_narrower_than_rounding(Space& space, const Summit& summit) {
  std::vector<Point> beside(4, summit.place);
  for (std::size_t k = 0; k < beside.size(); ++k) beside[k][k / 2] *= k % 2 == 0 ? 1 - 4e-16 : 1 + 4e-16;
  const std::vector<double> heights = space.log_density_at(beside);
  const double lower = summit.log_density - 1 - 1e3 * rounding_in(summit.log_density);
  return std::max(heights[0], heights[1]) < lower || std::max(heights[2], heights[3]) < lower;
}

std::vector<Summit> summits_at(Space& space, std::span<const Mode> modes) {
  std::vector<Summit> summits;
  for (const Mode& mode : modes) {
    Summit summit{{mode.point[0], mode.point[1]}, mode.log_density};
    if (!space.holds(summit.place) || !std::isfinite(mode.log_density)) continue;
    if (!mode.factor.empty())
      summit = {summit.place, mode.log_density, mode.factor[0], mode.factor[2], mode.factor[3], true};
    if (summit.is_hill || !is_narrower_than_rounding(space, summit)) summits.push_back(summit);
  }
  return summits;
}

}  // namespace

Summits summits_of(const Survey& survey) {
  Summits summits{.has_dips = !survey.dips.empty()};
  for (const Peak& peak : survey.peaks) summits.all.push_back({{peak.place, 0}, peak.log_density, peak.scale});
  return summits;
}

Summits find_summits(Space& space) {
  if (!has_gradient(space.log_density(), {&space.free(), 1})) return {};
  std::vector<double> starts = starts_from_scan(space);
  if (starts.empty()) starts = starts_from_priors(space);
  if (starts.empty()) return {};
  std::size_t gradient_count = 0;
  Target target(space.free(), space.log_density(), gradient_count, {}, space.threads());
  const Surface surface = surface_of(target);
  const SearchLimits limits{.evaluations = 200};
  Rng rng(key_of("summits"));
  const Modes found = find_all_modes({space.part(), space.coordinates(), surface}, starts, limits, rng);
  Summits summits{summits_at(space, found.modes), found.is_complete};
  if (summits.all.empty()) return summits;
  std::vector<double> more = starts_beside(space, summits.all[0], summits.has_dips);
  if (more.empty()) return summits;
  for (const Summit& summit : summits.all) more.insert(more.end(), summit.place.begin(), summit.place.end());
  summits.all = summits_at(space, find_modes(surface, more, limits));
  return summits;
}

}  // namespace bmod::quadrature
