#include "runtime/infer/sample/normal_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lang/graph/curvature.hpp"
#include "lang/graph/differentiate.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/prior_draws.hpp"
#include "runtime/infer/sample/expansion.hpp"
#include "runtime/infer/sample/interpolation.hpp"

namespace bmod {
namespace {

constexpr double negligible_log_mass = -20;

double log_mass(const Mode& mode) {
  return mode.log_mass() + 0.5 * static_cast<double>(mode.point.size()) * std::log(2 * std::numbers::pi);
}

bool is_hill(const Mode& mode) { return mode.converged && !mode.factor.empty(); }

// The modes that matter, the heaviest first. None if one of them is not a smooth hill.
std::vector<Mode> weighty(std::vector<Mode> modes) {
  if (!is_hill(modes[0])) return {};
  const double top = modes[0].log_density, top_mass = log_mass(modes[0]);
  const double deep = top + negligible_log_mass - static_cast<double>(modes[0].point.size());
  std::erase_if(modes, [&](const Mode& m) {
    return is_hill(m) ? log_mass(m) < top_mass + negligible_log_mass : m.log_density < deep;
  });
  if (!std::ranges::all_of(modes, is_hill)) return {};
  std::ranges::stable_sort(modes, std::greater(), log_mass);
  return modes;
}

// A symmetry makes copies of a mode. If one of them was reached only once, others may not have been reached at all.
bool has_every_copy(std::span<const Mode> modes) {
  return std::ranges::none_of(modes, [&](const Mode& mode) {
    const auto is_tied = [&](const Mode& other) { return std::abs(other.log_density - mode.log_density) < 1e-6; };
    return mode.arrivals == 1 && std::ranges::count_if(modes, is_tied) > 2;
  });
}

// Guesses could miss a narrow spike that draws would meet. So they are only for where the draws would take seconds,
// unless the log density is concave, and can have none.
Surface::Evaluate with_guesses(Surface surface, const Ellipse& peak, bool is_concave) {
  constexpr double costly_work = 2e6, worth_a_cubic = 4e3;
  surface.heights = [exact = surface.heights,
                     guesses = std::make_shared<Interpolation>(peak, costly_work)](std::span<const double> rows) {
    return guesses->heights(rows, [&](std::span<const double> some, const Index&) { return exact(some); });
  };
  const auto expansion = std::make_shared<Expansion>(surface, peak, is_concave ? worth_a_cubic : costly_work);
  return [expansion](std::span<const double> rows) { return expansion->heights(rows); };
}

}  // namespace

Claim<NormalFit> NormalFit::claim(const SamplerRequest& request, SearchLimits limits, Rng& rng) {
  const Part& part = request.part;
  for (const Unknown& unknown : part.unknowns) {
    if (!unknown.prior.support().is_continuous())
      return Refusal{fmt::format("`{}` is not continuous", unknown.name), unknown.span};
  }
  NormalFit fit{Unconstrained(part)};
  const std::size_t d = fit.space.free.size();
  const Span place = part.unknowns.front().span;
  if (d == 0 || d > limits.factor_dimensions) {
    return Refusal{fmt::format("a Normal fit takes from 1 to {} numbers, and there are {} in {}",
                               limits.factor_dimensions, d, part.names()),
                   place};
  }
  const Expr log_density = fit.space.log_density();
  fit.surface = surface_of(fit.space.free, log_density, request.gradient_count, request.settings.threads);
  limits.seconds = request.settings.time_limit / 4;
  const std::vector<double> starts =
      scattered_starts(part, fit.space, fit.surface, affordable_starts(log_density, d), rng);
  fit.is_concave = bmod::is_concave(log_density);
  Modes found;
  if (fit.is_concave) found.modes = {find_only_mode(fit.surface, starts, limits)};
  // Climbs can stall even on a single hill, if it is very wide.
  if (found.modes.empty() || !is_hill(found.modes[0]))
    found = find_all_modes({part, fit.space, fit.surface}, starts, limits, rng);
  // If these draws fail, chains go on from what this search has found as well as from their own.
  for (const Mode& mode : std::span(found.modes).first(std::min(found.modes.size(), lanes))) {
    if (request.peaks != nullptr && is_hill(mode)) append_row((*request.peaks)[fit.space.free.key()], mode.point);
  }
  std::vector<Mode> modes = weighty(std::move(found.modes));
  fit.is_complete = found.is_complete && has_every_copy(modes);
  if (modes.empty())
    return Refusal{fmt::format("the posterior of {} has no smooth peak to fit a Normal to", part.names()), place};
  for (Mode& mode : modes) {
    fit.log_masses.push_back(log_mass(mode));
    fit.shapes.push_back({std::move(mode.point), std::move(mode.factor)});
  }
  if (has_gradient(log_density, {&fit.space.free, 1}))
    fit.surface.heights = with_guesses(fit.surface, fit.shapes[0], fit.is_concave);
  return fit;
}

NormalFitSampler::NormalFitSampler(const SamplerRequest& request, NormalFit fit, Rng rng,
                                   Proposal (*propose)(const NormalFit&))
    : part_(request.part),
      fit_(std::move(fit)),
      rng_(std::move(rng)),
      wanted_(request.settings.draws),
      proposal_(propose(fit_)) {}

bool NormalFitSampler::extend(std::size_t count) {
  const std::size_t before = draws_.size();
  if (wanted_) return false;
  draw(count);
  publish();
  return draws_.size() > before;
}

// A broad, low shelf around a peak has no mode for a climb to find, and leaves no trace in the weights. Draws from
// the priors estimate the share of the posterior that lies where a single draw would rival all the others in weight.
double NormalFitSampler::mass_out_of_reach() {
  constexpr std::size_t count = 8 * lanes;
  if (fit_.is_concave && draws_.efficiency() >= nearly_exact) return 0;
  const PriorDraws priors(part_, fit_.space);
  const Points drawn{{fit_.space.free}, count, priors.draw(count, rng_)};
  const std::vector<double> heights = fit_.surface.heights(drawn.values),
                            log_priors = values_at(priors.log_density(), drawn),
                            log_drawn = proposal_.log_densities(drawn.values);
  const double log_evidence = log_mean_exp(draws_.log_ratios),
               log_total = log_evidence + std::log(static_cast<double>(draws_.size()));
  double share = 0;
  for (std::size_t row = 0; row < count; ++row) {
    if (heights[row] - log_drawn[row] > log_total - 2 && std::isfinite(log_priors[row]))
      share += std::exp(heights[row] - log_priors[row] - log_evidence) / count;
  }
  return share;
}

// The share of the posterior where the proposal is far too thin, by draws from a much wider one. Pareto k can miss a
// tail that the draws happen not to visit.
double NormalFitSampler::mass_in_thin_tails() {
  constexpr double most_ratio = 25;
  std::vector<Ellipse> shapes = proposal_.shapes();
  for (Ellipse& shape : shapes) {
    for (double& entry : shape.factor) entry *= 1 + 1 / std::sqrt(fit_.surface.dimension);
  }
  const Proposal wide(shapes, std::vector(shapes.size(), 1.0), {.heavy_share = 1});
  WeightedDraws far;
  far.grow(64 * affordable_starts(fit_.space.log_density(), fit_.surface.dimension), wide, fit_.surface, rng_,
           [] { return false; });
  const double log_evidence = log_mean_exp(draws_.log_ratios);
  const std::vector<double> log_drawn = proposal_.log_densities(far.points);
  double total = 0;
  for (std::size_t row = 0; row < far.size(); ++row) {
    const double weight = std::exp(far.log_ratios[row] - log_evidence);
    if (weight * std::exp(far.log_drawn[row] - log_drawn[row]) > most_ratio) total += weight;
  }
  return total / static_cast<double>(far.size());
}

Diagnostic NormalFitSampler::missed_mass() const {
  return {fmt::format("the posterior of {} has mass far from its peak, where the draws do not reach", part_.names()),
          "if it is a spike on a slab, write the choice between them as a discrete unknown, or fit each as a model"};
}

void NormalFitSampler::draw(std::size_t count) {
  const auto timer = budget_.start();
  draws_.grow(std::min(count, most_points(2 * part_.size())), proposal_, fit_.surface, rng_,
              [&] { return timer.expired(); });
}

}  // namespace bmod
