#include "runtime/infer/optimise/far_mean.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/optimise/modes.hpp"

namespace bmod {
namespace {

std::optional<Ellipse> shape_of_draws(const Part& part, const Points& points, std::size_t dimension) {
  std::vector<Expr> coordinates;
  for (const Unknown& unknown : part.unknowns) coordinates.push_back(unconstrain(unknown, unknown.node));
  return Ellipse::fit(values_at(concat(std::move(coordinates)), points), dimension, points.weights);
}

// Along each axis, and each diagonal of two.
std::vector<double> starts_far_from(const Ellipse& shape) {
  constexpr double distance = 40;  // in sds
  const std::size_t d = shape.dimension();
  std::vector<double> starts, start(d);
  for (std::size_t first = 0; first < 2 * d; ++first) {
    for (std::size_t second = first; second < 2 * d; ++second) {
      if (second != first && second / 2 == first / 2) continue;
      std::vector<double> direction(d);
      for (const std::size_t k : {first, second}) direction[k / 2] = k % 2 == 0 ? distance : -distance;
      shape.place(direction, start);
      append_row(starts, start);
    }
  }
  return starts;
}

}  // namespace

double mean_beyond_draws(const Part& part, const Points& points, const Expr& size) {
  constexpr std::size_t most_dimensions = 6;  // the starts grow as its square
  const auto is_smooth = [](const Unknown& u) { return u.prior.has_density() && u.prior.support().is_continuous(); };
  if (part.size() > most_dimensions || !std::ranges::all_of(part.unknowns, is_smooth)) return 0;
  const Unconstrained space(part);
  const std::size_t d = space.free.size();
  const std::optional<Ellipse> shape = d > 0 ? shape_of_draws(part, points, d) : std::nullopt;
  if (!shape) return 0;

  std::size_t gradients = 0;
  const Expr free_size = space.in_free(size);
  const Surface tilted = surface_of(space.free, space.log_density() + log(free_size), gradients, 1);
  std::vector<Mode> humps = find_modes(tilted, starts_far_from(*shape), {.evaluations = 150, .seconds = 0.02});
  const double largest = std::ranges::max(values_at(size, points));
  std::erase_if(humps, [&](const Mode& hump) {
    return !hump.converged || hump.factor.empty() ||
           !(values_at(free_size, {{space.free}, 1, hump.point})[0] > largest);
  });
  if (humps.empty()) return 0;

  const double log_evidence =
      values_at(space.log_density(), {{space.free}, 1, shape->centre})[0] + shape->log_determinant();
  double total = 0;
  for (const Mode& hump : humps) total += std::exp(hump.log_mass() - log_evidence);
  return std::isfinite(log_evidence) ? total : 0;
}

}  // namespace bmod
