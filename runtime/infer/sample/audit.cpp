// Draws that start from the priors can all miss a narrow mode, and agree with one another.
#include <algorithm>
#include <array>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/numeric/special.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/sample/proposal.hpp"
#include "runtime/infer/sample/sampler.hpp"

namespace bmod {
namespace {

bool is_in_heart(const Ellipse& shape, std::span<const double> point) {
  return shape.squared_distance(point) < static_cast<double>(shape.dimension());
}

double log_mass_of_heart(const Ellipse& shape, const Surface& surface, Rng& rng) {
  const Proposal proposal({shape}, std::array{1.0}, {});
  WeightedDraws draws;
  draws.grow(64 * lanes, proposal, surface, rng, [] { return false; });
  for (std::size_t row = 0; row < draws.size(); ++row) {
    if (!is_in_heart(shape, row_of(draws.points, shape.dimension(), row))) draws.log_ratios[row] = -infinity;
  }
  return log_mean_exp(draws.log_ratios);
}

}  // namespace

std::optional<Diagnostic> find_lost_mode(const SamplerRequest& request, Sampler& sampler) {
  const Part& part = request.part;
  const auto is_smooth = [](const Unknown& u) { return u.prior.has_density() && u.prior.support().is_continuous(); };
  if (!std::ranges::all_of(part.unknowns, is_smooth) || sampler.doubt()) return std::nullopt;
  const Unconstrained space(part);
  const std::size_t d = space.free.size();
  const SearchLimits limits{.evaluations = 250, .factor_dimensions = 100, .seconds = request.settings.time_limit / 8};
  if (d == 0 || d > limits.factor_dimensions) return std::nullopt;
  Rng rng(combine(request.seed, key_of("audit")));
  const Surface surface = surface_of(space.free, space.log_density(), request.gradient_count, request.settings.threads);
  std::vector<Mode> modes =
      find_all_modes({part, space, surface}, scattered_starts(part, space, surface, lanes, rng), limits, rng).modes;
  shape_rough_modes(surface, modes);

  // Draws that are worth little show no loss, and answers would go on to more.
  if (const double growth = 2 * least_ess / sampler.diagnostics().ess; growth > 4 && modes.size() > 1)
    sampler.extend(static_cast<std::size_t>(std::min(growth, 100.0) * static_cast<double>(sampler.points().count)));
  std::vector<Expr> coordinates;
  for (const Unknown& unknown : part.unknowns) coordinates.push_back(unconstrain(unknown, unknown.node));
  const Points& points = sampler.points();
  const std::vector<double> rows = values_at(concat(std::move(coordinates)), points);
  const Estimates evidence = sampler.log_evidence();
  const double log_evidence = evidence.values[0], ess = sampler.diagnostics().ess;
  const double least_ratio = std::max(0.85 * std::exp(-3 * evidence.errors[0]), 0.25);
  for (const Mode& mode : std::span(modes).first(std::min(modes.size(), 4 * lanes))) {
    if (mode.factor.empty()) continue;
    const Ellipse shape{mode.point, mode.factor};
    const double due = std::min(std::exp(log_mass_of_heart(shape, surface, rng) - log_evidence), 1e3);
    double held = 0;
    for (std::size_t row = 0; row < points.count; ++row) {
      if (is_in_heart(shape, row_of(rows, d, row)))
        held += points.weights.empty() ? 1 / static_cast<double>(points.count) : points.weights[row];
    }
    if (const double least = least_ratio * due; held < least - 3 * std::sqrt(least / ess)) {
      return Diagnostic{fmt::format("the draws miss a mode of the posterior of {} that holds real mass", part.names()),
                        "the data may lie far from where the priors expect them"};
    }
  }
  return std::nullopt;
}

}  // namespace bmod
