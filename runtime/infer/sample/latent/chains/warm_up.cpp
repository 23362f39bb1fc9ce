// Bringing the walkers to the posterior, and tuning their moves.
#include <algorithm>
#include <cmath>

#include "runtime/infer/diagnose/split_chains.hpp"
#include "runtime/infer/sample/latent/chains/sweeps.hpp"

namespace bmod::latent {

// Newton's method from one point, with a length of step in each lane.
bool Sweeps::find_mode_of_effects() {
  constexpr int most_rounds = 50;
  constexpr Cell left_over{{0, 0.5, 0.75, 0.9, 0.97, 0.995, 0.9995, 0.99999}};
  walkers_.start({.scales = std::vector<double>(lanes * walkers_.dimension())});
  for (int round = 0; round < (walkers_.is_gaussian() ? 1 : most_rounds); ++round) {
    const double before = walkers_.log_density()[0];
    if (!std::isfinite(before)) return false;
    for (std::size_t block = 0; block < walkers_.block_count(); ++block) {
      walkers_.fit_sites_here();
      walkers_.enter(block);
      const Cell heights = walkers_.try_shrunk_noise(left_over);
      const auto best = std::ranges::max_element(heights);
      if (!(*best >= walkers_.height()[0])) continue;
      walkers_.accept(where_finite(walkers_.try_shrunk_noise(in_all_lanes(left_over[best - heights.begin()]))));
    }
    if (walkers_.log_density()[0] < before + 1) break;
  }
  return std::isfinite(walkers_.height()[0]);
}

// Sites suit only scales near those that they were fitted at, and blocks are slow to leave a tiny scale, so only an
// exact and whole stand-in starts far out.
void Sweeps::scatter(const Structure& structure) {
  std::vector<double> starts = walkers_.scales();
  for (double& x : starts) x = 2 * (rng_.uniform() - 0.5);
  if (walkers_.is_collapsed()) starts = far_starts(structure, rng_);
  walkers_.accept(where_finite(walkers_.try_scales(starts)));
}

// Steps uphill in the scales alternate with moves of the effects, until the steps gain no more than noise would give.
bool Sweeps::settle(const TimeBudget::Timer& timer) {
  constexpr int most_rounds = 60;
  const std::size_t d = walkers_.dimension(), blocks = walkers_.block_count();
  const bool is_collapsed = walkers_.is_collapsed();
  std::vector<Ascent> ascents(blocks, Ascent(d));
  for (int round = 0, calm = 0; round < most_rounds && calm < (is_collapsed ? 1 : 2) && !timer.expired(); ++round) {
    double gain = 0;
    for (std::size_t block = 0; block < blocks; ++block) {
      walkers_.enter(block);
      gain = std::max(gain, std::ranges::max(ascents[block].step(walkers_)));
      Record record;
      for (int move = 0; move < (is_collapsed ? 0 : walkers_.is_gaussian() ? 1 : 2); ++move) {
        move_effects(record);
        walkers_.note_for_sites();
      }
      walkers_.refit_sites();
    }
    calm = gain < (is_collapsed ? 0.1 : 3.0 + d) ? calm + 1 : 0;
  }
  const auto has_shape = [](const Ellipse& shape) { return !shape.factor.empty(); };
  const Cell& densities = walkers_.log_density();
  const std::size_t best = std::ranges::max_element(densities) - densities.begin();
  for (const Ascent& ascent : ascents) {
    if (!std::ranges::all_of(ascent.shapes(), has_shape)) return false;
    strolls_.push_back({ascent.shapes()[best], 2.4 / std::sqrt(d)});
  }
  summits_ = ascents.back().shapes();
  proposal_.emplace(summits_, far_jumps);
  return true;
}

// Gives the scales after each sweep.
std::vector<double> Sweeps::adapt(std::size_t sweeps, const TimeBudget::Timer& timer) {
  constexpr std::size_t notes = 16;
  std::vector<double> visited;
  jumps_ = jump_chances_ = 0;
  for (std::size_t sweep = 0; sweep < sweeps && !timer.expired(); ++sweep) {
    run(1);
    append_row(visited, walkers_.scales());
    if (sweep % std::max<std::size_t>(sweeps / notes, 1) != 0) continue;
    has_drift_ ? walkers_.note_for_drift() : walkers_.note_for_sites();
  }
  if (has_drift_ && !visited.empty()) walkers_.refit_drift();
  walkers_.refit_sites();
  return visited;
}

void Sweeps::give_up_branches(const Structure& structure) {
  walkers_.give_up_branches(structure);
  for_trunk_.reset();
}

void Sweeps::start_branches(const Structure& structure) {
  walkers_.start_branches(structure);
  const std::size_t width = walkers_.branches() != nullptr ? walkers_.branches()->trunk.size() : 0;
  if (width == 0) return;
  Ellipse standard{std::vector<double>(width), std::vector<double>(width * width)};
  for (std::size_t k = 0; k < width; ++k) standard.factor[k * (width + 1)] = 1;
  for_trunk_.emplace(std::vector{standard}, std::array{1.0}, Proposal::Tails{.degrees = 20 + 4.0 * width});
}

// The summits' own curvature bounds it from below, while the walkers have seen little.
Neighbourhood Sweeps::neighbourhood(std::span<const double> visited) const {
  const std::size_t d = walkers_.dimension();
  Neighbourhood around{std::vector<double>(d), std::vector<double>(d)};
  const double share = static_cast<double>(d) / static_cast<double>(visited.size());
  for (std::size_t i = 0; i < visited.size(); ++i) around.centre[i % d] += share * visited[i];
  for (std::size_t i = 0; i < visited.size(); ++i)
    around.sds[i % d] += share * std::pow(visited[i] - around.centre[i % d], 2);
  for (std::size_t k = 0; k < d; ++k) {
    const std::span<const double> row = row_of(strolls_.back().shape.factor, d, k);
    around.sds[k] =
        std::sqrt(visited.size() > lanes * d && around.sds[k] > 0 ? around.sds[k] : around.sds[k] + dot(row, row));
  }
  return around;
}

double Sweeps::slowness(std::span<const double> visited) const {
  const std::size_t d = walkers_.dimension();
  double slowest = 1;
  std::vector<double> column(d > 0 ? visited.size() / d : 0);
  for (std::size_t k = 0; k < d && !column.empty(); ++k) {
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = visited[i * d + k];
    slowest = std::max(slowest, column.size() / SplitChains(column, lanes).ess());
  }
  return slowest;
}

// Where both the trunk and the scales jump readily, one trial serves for the two.
void Sweeps::review_branches(const Structure& structure) {
  constexpr double least_share = 0.5, least_chance = 0.3, ready = 0.75, hard = 0.6;
  if (walkers_.branches() == nullptr) return;
  const double trunk_chance = trunk_moves_ > 0 ? trunk_chances_ / trunk_moves_ : 1;
  if (least_tier_share_ < least_share || trunk_chance < least_chance) return give_up_branches(structure);
  trunk_chances_ /= 4, trunk_moves_ /= 4;
  are_jumps_hard_ = jump_chances_ < hard * jumps_;
  moves_trunk_alone_ = !proposal_ || trunk_chance < ready || are_jumps_hard_;
}

bool Sweeps::climb(const TimeBudget::Timer& timer) {
  if (!start_effects() || !settle(timer)) return false;
  walkers_.enter(0);
  return true;
}

void Sweeps::retune_scales(std::span<const double> visited) {
  if (std::optional<ScaleProposal> fitted = ScaleProposal::fit(visited, summits_, far_jumps))
    proposal_ = std::move(fitted);
  is_strolling_ = true;
  takes_turns_ = false;
}

std::optional<double> Sweeps::warm_up(const Structure& structure, std::optional<std::size_t> sweeps,
                                      const TimeBudget::Timer& timer) {
  constexpr double seldom = 0.3, often = 0.65;
  const std::size_t d = walkers_.dimension();
  if (!start_effects()) return std::nullopt;
  if (d > 0) {
    scatter(structure);
    if (!settle(timer)) return std::nullopt;
  }

  start_branches(structure);
  walkers_.fit_factor_to(neighbourhood(walkers_.scales()));

  // The windows double, and the first is forgotten. Chains that were slow before a drift get one more.
  const std::size_t first_window = std::max<std::size_t>(sweeps ? *sweeps / 7 : 8 + 2 * d + d * d / 4, 4);
  std::vector<double> visited, last;
  for (std::size_t window = 0; window < (has_drift_ ? 4 : 3); ++window) {
    gain_ = 0.4 / (window + 1);
    last = adapt(first_window << std::min<std::size_t>(window, 2), timer);
    if (steps_ > 0.9 * most_steps) return std::nullopt;
    review_branches(structure);
    if (d == 0 || last.empty()) continue;
    if (window == 1) visited.clear();
    append_row(visited, last);
    if (std::optional<ScaleProposal> fitted = ScaleProposal::fit(visited, summits_, far_jumps))
      proposal_ = std::move(fitted);
    walkers_.fit_factor_to(neighbourhood(visited));
    takes_turns_ = walkers_.is_gaussian() && jump_chances_ > often * jumps_;
    is_strolling_ = jump_chances_ < (window == 0 ? 2 : 1) * seldom * jumps_;
    if (window == 1 && jump_chances_ < often * jumps_ && !walkers_.is_gaussian() && walkers_.block_count() == 1)
      learn_drift(visited, timer);
  }
  gain_ = 0;
  caution_ = in_all_lanes(1);
  walkers_.enter(0);
  return slowness(last);
}

bool Sweeps::start_effects() {
  if (!find_mode_of_effects()) return false;
  gain_ = 0.6;
  for (std::size_t block = 0; block < walkers_.block_count() && !walkers_.is_gaussian(); ++block) {
    walkers_.enter(block);
    walkers_.accept(where_finite(walkers_.try_fresh_noise(rng_)));
    walkers_.accept(where_finite(walkers_.try_shrunk_noise(in_all_lanes(0.7))));
  }
  return true;
}

// The drift changes how the effects follow the scales, and so what is noted next. It soon settles.
void Sweeps::learn_drift(std::span<const double> visited, const TimeBudget::Timer& timer) {
  walkers_.start_drift(neighbourhood(visited));
  has_drift_ = true;
  for (const int notes : {1, 1, 3}) {
    for (int note = 0; note < notes && !timer.expired(); ++note) {
      run(1);
      walkers_.note_for_drift();
    }
    walkers_.refit_drift();
  }
}

void Sweeps::retune_effects() {
  constexpr int rounds = 2, notes = 6;
  gain_ = 0.15;
  for (int round = 0; round < rounds; ++round) {
    for (int note = 0; note < notes; ++note) {
      stir();
      walkers_.note_for_sites();
    }
    walkers_.refit_sites();
    walkers_.enter(0);
  }
  gain_ = 0;
  caution_ = in_all_lanes(1);
}

}  // namespace bmod::latent
