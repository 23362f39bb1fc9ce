#include "runtime/infer/optimise/modes.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/optimise/explore.hpp"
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

ClimbOptions options_for(SearchLimits limits) {
  return {.evaluations = limits.evaluations, .seconds = limits.seconds, .only_for_a_start = true};
}

double rough_log_mass(const Summit& summit) {
  double total = summit.height;
  for (const double scale : summit.scales) total += std::log(scale);
  return total;
}

std::vector<Mode> modes_at(const Surface& surface, std::vector<Summit> summits, SearchLimits limits) {
  constexpr std::size_t newton_steps = 20, most_failures = 2;
  std::ranges::stable_sort(summits, std::greater(), &Summit::height);
  std::vector<Mode> modes;
  std::size_t failures = 0;
  for (Summit& summit : summits) {
    if (is_counted(summit, modes)) continue;

    const double depth = negligible_depth(surface.dimension);
    const bool is_negligible = summit.height < summits[0].height - depth &&
                               !(summit.is_level && rough_log_mass(summit) > rough_log_mass(summits[0]) - depth);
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

}  // namespace

std::vector<Mode> find_modes(const Surface& surface, std::span<const double> starts, SearchLimits limits) {
  return modes_at(surface, climb(surface, starts, options_for(limits)), limits);
}

Mode find_only_mode(const Surface& surface, std::span<const double> starts, SearchLimits limits) {
  ClimbOptions options = options_for(limits);
  options.ends_at_first_top = true;
  options.tolerance = 1e-3;  // Newton's steps do the rest
  return modes_at(surface, {std::ranges::max(climb(surface, starts, options), {}, &Summit::height)}, limits)[0];
}

Modes find_all_modes(const Landscape& landscape, std::span<const double> starts, SearchLimits limits, Rng& rng) {
  const double margin = 10 + static_cast<double>(landscape.surface.dimension) / 2;
  Exploration found = explore(landscape, starts, options_for(limits), margin, rng);
  return {modes_at(landscape.surface, std::move(found.summits), limits), found.is_complete};
}

void shape_rough_modes(const Surface& surface, std::vector<Mode>& modes) {
  constexpr std::size_t most_rough = 4;
  const double floor = modes[0].log_density - 20 - static_cast<double>(surface.dimension);
  std::vector<Mode> kept;
  std::size_t rough = 0;
  for (const Mode& mode : modes) {
    if (mode.factor.empty() && mode.log_density > floor) {
      const auto is_apart = [&](const Mode& other) { return has_valley_between(surface, mode.point, other.point); };
      if (!std::ranges::all_of(kept, is_apart)) continue;
      if (++rough > most_rough) return;
    }
    kept.push_back(mode);
  }
  for (Mode& mode : kept) {
    if (mode.factor.empty() && mode.log_density > floor) fit_broad_shape(surface, mode);
  }
  modes = std::move(kept);
}

}  // namespace bmod
