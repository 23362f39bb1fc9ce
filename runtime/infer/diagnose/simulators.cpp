#include "runtime/infer/diagnose/simulators.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/numeric/bounds.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/model/simulated.hpp"
#include "stdlib/distributions/family.hpp"

namespace bmod {
namespace {

const Simulated* simulator_of(const Unknown& unknown) {
  return dynamic_cast<const Simulated*>(unknown.prior.family.get());
}

// The simulators and what is drawn from them, with the terms that see any of those.
Part downstream_of_simulators(const Part& part) {
  Part found;
  UnknownSet nodes;
  for (const Unknown& unknown : part.unknowns) {
    if (!simulator_of(unknown) && (nodes.size() == 0 || !has_parent_among(unknown, nodes))) continue;
    found.unknowns.push_back(unknown);
    nodes.insert(unknown.node);
  }
  for (const Term& term : part.terms) {
    const auto sees = [&](const Expr& e) { return depends_on(e, nodes); };
    if (nodes.size() > 0 && std::ranges::any_of(term.expressions(), sees)) found.terms.push_back(term);
  }
  return found;
}

// Adds columns for the unknowns, and gives the weight of each point.
std::vector<double> draw_probed(std::span<const Unknown> unknowns, Points& points, Rng& rng) {
  std::size_t members = 0;
  for (const Unknown& unknown : unknowns) members += simulator_of(unknown) ? unknown.prior.count : 0;
  std::vector<double> weights(points.count, 1.0);
  for (const Unknown& unknown : unknowns) {
    const auto draw = [&] { draw_forward({&unknown, 1}, points, rng); };
    if (!simulator_of(unknown)) {
      draw();
      continue;
    }
    const std::vector<double> of_runs = simulator_of(unknown)->probed(members, draw);
    for (std::size_t run = 0; run < of_runs.size(); ++run) weights[run / unknown.prior.count] *= of_runs[run];
  }
  return weights;
}

}  // namespace

SimulatorProbes::SimulatorProbes(const Part& part, const Points& points, const Expr& f, Key seed) : width_(f.size()) {
  constexpr std::size_t most_probes = 1000;
  constexpr double rare_weight = 0.5;
  const Part redrawn = downstream_of_simulators(part);
  if (redrawn.unknowns.empty() || !std::ranges::all_of(redrawn.unknowns, &Dist::is_normalised, &Unknown::prior)) return;
  Points probes{points.nodes, std::min(most_probes, points.count / 2 + 1)};
  std::erase_if(probes.nodes, [&](const Expr& node) { return redrawn.find(node) != nullptr; });
  if (!probes.nodes.empty()) probes.values = values_at(concat(probes.nodes), evenly_spread(points, probes.count));
  Rng rng(seed);
  const std::vector<double> weights = draw_probed(redrawn.unknowns, probes, rng);
  const std::vector<double> likelihoods = values_at(exp(redrawn.log_likelihood()), probes), all = values_at(f, probes);
  double usual = 0;
  for (std::size_t k = 0; k < probes.count; ++k) usual += std::min(weights[k], 2.0) * std::fmax(likelihoods[k], 0);
  for (std::size_t k = 0; k < probes.count && usual > 0; ++k) {
    if (!(weights[k] < rare_weight && likelihoods[k] > 0)) continue;
    masses_.push_back(weights[k] * likelihoods[k] / usual);
    values_.insert(values_.end(), all.data() + k * width_, all.data() + (k + 1) * width_);
  }
}

double SimulatorProbes::share_beyond(std::size_t element, std::span<const double> draws) const {
  constexpr double most_missed_draws = 10;
  if (masses_.empty()) return 0;
  const auto [low, high] = bounds_of(draws);
  double mass = 0, share = 0;
  for (std::size_t k = 0; k < masses_.size(); ++k) {
    const double value = values_[k * width_ + element], distance = std::max(low - value, value - high);
    if (!(distance > 0 && distance < infinity)) continue;
    mass += masses_[k];
    share += masses_[k] * distance;
  }
  return share / std::max(mass * static_cast<double>(draws.size()) / most_missed_draws, 1.0);
}

}  // namespace bmod
