#include "runtime/infer/optimise/modes.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/optimise/newton.hpp"

namespace bmod {
namespace {

// Whether a climb ended on the slopes of a mode: close by, and about as far below it as that distance implies.
bool belongs_to(const Summit& summit, const Mode& mode) {
  const double drop = mode.log_density - summit.height;
  if (!mode.factor.empty()) {
    const double distance = Ellipse{mode.point, mode.factor}.squared_distance(summit.point);
    return distance < 0.05 || (!summit.is_level && distance < 3 * drop);
  }
  for (std::size_t i = 0; i < mode.point.size(); ++i) {
    if (std::abs(summit.point[i] - mode.point[i]) > summit.scales[i]) return false;
  }
  return true;
}

bool is_counted(const Summit& summit, std::vector<Mode>& modes) {
  const auto home = std::ranges::find_if(modes, [&](const Mode& mode) { return belongs_to(summit, mode); });
  if (home != modes.end()) ++home->arrivals;
  return home != modes.end();
}

}  // namespace

std::vector<Mode> find_modes(const Surface& surface, std::span<const double> starts, SearchLimits limits) {
  constexpr std::size_t newton_steps = 20, most_failures = 2;
  std::vector<Summit> summits =
      climb(surface, starts, {.evaluations = limits.evaluations, .seconds = limits.seconds, .only_for_a_start = true});
  std::ranges::stable_sort(summits, std::greater(), &Summit::height);
  std::vector<Mode> modes;
  std::size_t failures = 0;
  for (Summit& summit : summits) {
    if (is_counted(summit, modes)) continue;

    const bool is_negligible = summit.height < summits[0].height - negligible_depth(surface.dimension);
    if (is_negligible || !std::isfinite(summit.height) || surface.dimension > limits.factor_dimensions ||
        failures == most_failures) {
      modes.push_back({summit.point, summit.height, summit.is_level});
      continue;
    }
    Mode mode = newton(surface, summit, newton_steps);
    if (!mode.converged) ++failures;
    if (!is_counted({mode.point, mode.log_density, summit.scales, mode.converged}, modes))
      modes.push_back(std::move(mode));
  }
  std::ranges::stable_sort(modes, std::greater(), &Mode::log_density);
  return modes;
}

}  // namespace bmod
