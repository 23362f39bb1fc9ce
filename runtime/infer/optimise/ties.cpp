#include "runtime/infer/optimise/ties.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/optimise/climb.hpp"

namespace bmod {

Points tied_maxima(const Part& part, Maximise what, double height, const Settings& settings,
                   std::size_t& gradient_count) {
  constexpr std::size_t starts = 12 * lanes, least_ties = 2 * lanes;
  const Unconstrained space(part);
  const Expr objective = what == Maximise::posterior ? space.log_prior + space.log_likelihood : space.log_likelihood;
  const Surface surface = surface_of(space.free, objective, gradient_count, settings.threads);
  Rng rng(combine(settings.seed, key_of("ties")));
  const ClimbOptions options{
      .evaluations = 1000 + 2 * surface.dimension, .tolerance = 1e-13, .seconds = settings.time_limit / 4};
  const double margin = 1e-8 + 100 * rounding_in(height);
  std::vector<double> rows;
  for (const Summit& summit : climb(surface, scattered_starts(part, space, surface, starts, rng), options)) {
    if (summit.height > height + 100 * margin) return {};
    if (summit.height > height - margin) append_row(rows, summit.point);
  }
  return rows.size() < least_ties * surface.dimension ? Points() : constrained_points(part, space, rows);
}

}  // namespace bmod
