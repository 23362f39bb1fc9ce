// Importance sampling from a fit at the modes, with Pareto smoothing.
#include <algorithm>
#include <cmath>

#include "runtime/infer/forward.hpp"
#include "runtime/infer/sample/normal_fit.hpp"

namespace bmod {
namespace {

// Below this share of effective draws, chains are the safer way.
constexpr double least_efficiency = 0.25;
constexpr double worth_no_warp = 0.94;

// A light mode is drawn from more often than its mass suggests, since that is only an estimate.
std::vector<double> cautious(std::vector<double> masses) {
  for (double& mass : masses) mass += 0.1 / static_cast<double>(masses.size());
  return masses;
}

// Each shape is fitted again to the weighted draws that are likeliest under it. By distance alone a wide, light one
// would take the tails of its neighbour, and leave its own mode for them. One with too few stays as it is, and so
// does one that would no longer cover its centre.
Proposal refitted(const Proposal& proposal, const WeightedDraws& draws, Proposal::Tails tails) {
  std::vector<Ellipse> shapes = proposal.shapes();
  const std::size_t d = shapes[0].dimension();
  std::vector<std::vector<double>> log_weights(shapes.size(), std::vector<double>(draws.size(), -infinity));
  std::vector<double> masses(shapes.size());
  std::vector<std::vector<double>> logs;
  for (std::size_t k = 0; k < shapes.size() && shapes.size() > 1; ++k)
    logs.push_back(Proposal({shapes[k]}, std::array{1.0}, {.degrees = 3}).log_densities(draws.points));
  for (std::size_t row = 0; row < draws.size(); ++row) {
    const auto nearest = std::ranges::max_element(logs, {}, [&](const auto& own) { return own[row]; }) - logs.begin();
    log_weights[nearest][row] = std::log(draws.smoothed.weights[row]);
    masses[nearest] += draws.smoothed.weights[row];
  }
  for (std::size_t k = 0; k < shapes.size(); ++k) {
    const std::vector<double> weights = normalised_weights(log_weights[k]);
    if (masses[k] == 0 || effective_size(weights) < 4.0 * static_cast<double>(d)) continue;
    std::optional<Ellipse> shape = Ellipse::fit(draws.points, d, weights);
    if (shape && (k == 0 || shape->squared_distance(shapes[k].centre) < static_cast<double>(d) + 4))
      shapes[k] = std::move(*shape);
  }
  return {std::move(shapes), cautious(std::move(masses)), tails};
}

Proposal first_proposal(const NormalFit& fit) {
  const double degrees = 30 + 10 * static_cast<double>(fit.surface.dimension);
  return {fit.shapes, cautious(normalised_weights(fit.log_masses)), {degrees, 0.04}};
}

class ImportanceSampler : public NormalFitSampler {
 public:
  ImportanceSampler(const SamplerRequest& request, NormalFit fit, Rng rng)
      : NormalFitSampler(request, std::move(fit), std::move(rng), first_proposal) {}

  Diagnostics diagnostics() const override {
    return {.draws = draws_.size(), .ess = draws_.smoothed.ess, .pareto_k = pareto_k()};
  }

  std::optional<Diagnostic> doubt() const override {
    if (!fit_.is_complete) {
      return Diagnostic{fmt::format("the posterior of {} has at least {} modes, and others may have been missed",
                                    part_.names(), fit_.shapes.size()),
                        "`set method = \"auto\"` lets bmod choose"};
    }
    if (misses_mass_) return missed_mass();
    if (pareto_k() < most_pareto_k) return std::nullopt;
    return Diagnostic{
        fmt::format("a few draws of {} carry most of the weight (Pareto k is {:.2f})", part_.names(), pareto_k()),
        "`set method = \"auto\"` lets bmod choose"};
  }

  Estimates log_evidence() override {
    Estimates estimate = draws_.log_evidence();
    estimate.doubt = doubt();
    return estimate;
  }

  // Tries the proposal, and fits it to its own weighted draws while that is likely to help. False if it stays poor.
  bool run_pilot(bool insists) {
    constexpr std::size_t first_look = 256;
    const std::size_t enough = 768 + 32 * fit_.surface.dimension;
    draw(first_look);
    if (draws_.efficiency() > 0.7) {
      if (draws_.efficiency() < worth_no_warp && proposal_.warp_to(draws_)) draws_ = {};
      return true;
    }
    if (!insists && draws_.efficiency() < 0.01 * dimension()) return false;
    for (int round = 0; round < (insists ? 8 : 3); ++round) {
      draw(enough);
      if (round > 0 && works()) return true;
      if (round > 0 && !insists && draws_.efficiency() < 0.6 * least_efficiency) return false;
      widen(round == 0 ? moderate_tails() : heavy_tails(), round < 3);
    }
    draw(enough);
    return works();
  }

  // Draws in earnest, and audits the result. False if another method would do better.
  bool run(bool insists) {
    const std::size_t count = wanted_.value_or(default_draws);
    for (int round = 0; round < 2; ++round) {
      if (draws_.size() > count) draws_ = {};
      draw(count);
      if (works() || count < default_draws / 4 || round == 1) break;
      widen(heavy_tails(), !insists);
    }
    for (int round = 0; round < 5 && insists && !wanted_ && !passes(); ++round) draw(2 * draws_.size());
    if (!insists && !works() && count >= default_draws / 4) return false;
    // Uneven weights are made up for, so that an answer is about as close as from independent draws.
    if (!wanted_) draw(static_cast<std::size_t>(static_cast<double>(count) / std::fmax(draws_.efficiency(), 0.5)));
    const bool is_nearly_normal = draws_.efficiency() >= nearly_exact && !proposal_.is_warped();
    const double most_missed = insists && !proposal_.is_warped() ? most_missed_if_forced : 0.001;
    misses_mass_ = mass_out_of_reach() > 0.005 || (!is_nearly_normal && mass_in_thin_tails() > most_missed);
    publish();
    // Chains that start on so clean a peak would miss the shelf too, and without a word.
    return !misses_mass_ || is_nearly_normal;
  }

  Refusal refusal() const {
    if (misses_mass_) return {doubt()->message, part_.unknowns.front().span};
    return {fmt::format("the posterior of {} is too unlike a Normal: a pilot's draws were worth {:.0f}% of their "
                        "number, with Pareto k {:.2f}",
                        part_.names(), 100 * draws_.efficiency(), pareto_k()),
            part_.unknowns.front().span};
  }

 private:
  double dimension() const { return static_cast<double>(fit_.surface.dimension); }
  Proposal::Tails moderate_tails() const { return {8 + dimension(), 0.1}; }
  Proposal::Tails heavy_tails() const { return {3 + dimension(), 0.2}; }  // they cost a tenth of the draws' worth
  double pareto_k() const { return draws_.smoothed.pareto_k; }
  bool passes() const { return pareto_k() < most_pareto_k && draws_.smoothed.ess >= least_ess; }
  // Stricter than `passes`, since there is another method to turn to.
  bool works() const { return draws_.efficiency() >= least_efficiency && pareto_k() < 0.5; }

  // A warp makes the bulk of the weights even, and so makes Pareto k harder to read. So a forced run that goes on
  // failing the strict tests does without.
  void widen(Proposal::Tails tails, bool may_warp) {
    Proposal next = refitted(proposal_, draws_, tails);
    if (may_warp) next.warp_to(draws_);
    proposal_ = std::move(next);
    draws_ = {};
  }

  // A draw without weight may hold anything, so it gives way to a copy of the heaviest.
  void publish() override {
    const std::size_t d = fit_.surface.dimension;
    const std::vector<double>& weights = draws_.smoothed.weights;
    const auto heaviest =
        row_of(draws_.points, d, static_cast<std::size_t>(std::ranges::max_element(weights) - weights.begin()));
    std::vector<double> rows = draws_.points;
    for (std::size_t row = 0; row < weights.size(); ++row) {
      if (weights[row] == 0) std::ranges::copy(heaviest, &rows[row * d]);
    }
    points_ = constrained_points(part_, fit_.space, rows);
    points_.weights = weights;
  }

  bool misses_mass_ = false;
};

// Many effects under an unknown scale make a funnel, which no pilot is needed to foresee.
const Unknown* large_layer(const Part& part) {
  constexpr std::size_t most_effects = 15;
  std::size_t effects = 0;
  for (const Unknown& unknown : part.unknowns) {
    if (!unknown.prior.known() && (effects += unknown.node.size()) > most_effects) return &unknown;
  }
  return nullptr;
}

}  // namespace

SamplerClaim claim_importance(const SamplerRequest& request) {
  const bool insists = request.forced;
  if (const Unknown* layer = insists ? nullptr : large_layer(request.part)) {
    return Refusal{fmt::format("`{}` is a layer of a hierarchy, whose posterior is far from Normal", layer->name),
                   layer->span};
  }
  Rng rng(request.seed);
  Claim<NormalFit> fit = NormalFit::claim(request, insists ? SearchLimits{2000, 1000} : SearchLimits{250, 150}, rng);
  if (const auto* refusal = std::get_if<Refusal>(&fit)) return *refusal;
  if (!insists && !std::get<NormalFit>(fit).is_complete) {
    return Refusal{fmt::format("the posterior of {} may have more modes than were found", request.part.names()),
                   request.part.unknowns.front().span};
  }
  auto sampler = std::make_shared<ImportanceSampler>(request, std::get<NormalFit>(std::move(fit)), std::move(rng));
  if (!sampler->run_pilot(insists) && !insists) return sampler->refusal();
  if (!sampler->run(insists) && !insists) return sampler->refusal();
  return sampler;
}

}  // namespace bmod
