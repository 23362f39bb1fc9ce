#include "runtime/infer/sample/latent/chains/sweeps.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace bmod::latent {
namespace {

double mean_of(const Cell& cell) { return std::reduce(cell.begin(), cell.end()) / lanes; }

}  // namespace

Cell Sweeps::decide(const Cell& log_ratios) {
  Cell chances, is_accepted;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    chances[lane] = std::isnan(log_ratios[lane]) ? 0 : std::exp(std::min(log_ratios[lane], 0.0));
    is_accepted[lane] = rng_.uniform() < chances[lane];
  }
  walkers_.accept(is_accepted);
  return chances;
}

void Sweeps::move_effects(Record& record) {
  constexpr double wanted_acceptance = 0.75, divergent_energy = 1000;
  constexpr double unseen = 1e-4;
  constexpr std::size_t enough_checks = 16;
  if (walkers_.is_gaussian() && exact_redraws_ >= enough_checks) {
    walkers_.redraw_unchecked(rng_);
    record = {.acceptance = in_all_lanes(1), .moves = record.moves + 1};
    return;
  }
  Cell angles;
  for (std::size_t lane = 0; lane < lanes; ++lane)
    angles[lane] = caution_[lane] * std::numbers::pi / 2 * (0.9 + 0.3 * rng_.uniform());
  const auto steps = static_cast<unsigned>(walkers_.is_gaussian() ? 0 : std::max(steps_ + rng_.uniform(), 1.0));
  const Cell ratios = walkers_.is_gaussian() ? walkers_.try_redraw(rng_) : walkers_.try_turn(steps, angles, rng_);
  const Cell chances = decide(ratios);
  const auto is_exact = [](double ratio) { return std::abs(ratio) < unseen; };
  if (proposal_ && gain_ > 0) exact_redraws_ = std::ranges::all_of(ratios, is_exact) ? exact_redraws_ + 1 : 0;
  ++record.moves;
  record.gradients += steps;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    record.acceptance[lane] += (chances[lane] - record.acceptance[lane]) / record.moves;
    record.divergences[lane] += ratios[lane] < -divergent_energy;
    caution_[lane] = gain_ > 0 && chances[lane] < 0.01 ? caution_[lane] / 2 : 1;
  }
  if (gain_ > 0)
    steps_ = std::clamp(steps_ * std::exp(gain_ * (wanted_acceptance - mean_of(chances))), 0.8, most_steps);
}

void Sweeps::move_branches(Record& record) {
  double share = 1;
  for (const Tier& tier : walkers_.branches()->tiers) share = std::min(share, walkers_.redraw(tier, rng_));
  least_tier_share_ = share;
  ++record.moves;
  for (double& acceptance : record.acceptance) acceptance += (share - acceptance) / record.moves;
  if (!for_trunk_ || !moves_trunk_alone_) return;
  trunk_chances_ += mean_of(jump(false, true));
  ++trunk_moves_;
}

Cell Sweeps::jump(bool moves_scales, bool moves_trunk) {
  std::vector<double> scales = walkers_.scales(), trunk;
  Cell ratios{};
  add_scaled(ratios, -1, walkers_.height());
  if (moves_trunk) {
    trunk = for_trunk_->draw(lanes, rng_);
    add_scaled(ratios, 1, for_trunk_->log_densities(walkers_.trunk()));
    add_scaled(ratios, -1, for_trunk_->log_densities(trunk));
  }
  if (moves_scales) {
    ScaleProposal::Drawn drawn = proposal_->draw(lanes, rng_);
    add_scaled(ratios, 1, proposal_->log_densities(std::exchange(scales, std::move(drawn.rows))));
    add_scaled(ratios, -1, drawn.log_densities);
  }
  add_scaled(ratios, 1, moves_trunk ? walkers_.try_trunk(trunk, scales) : walkers_.try_scales(scales));
  const Cell chances = decide(ratios);
  if (moves_scales) jump_chances_ += mean_of(chances), ++jumps_;
  return chances;
}

void Sweeps::stroll(std::size_t block) {
  constexpr double wanted_acceptance = 0.3;
  const std::size_t d = walkers_.dimension();
  auto& [shape, length] = strolls_[block];
  std::vector<double> moved = walkers_.scales(), step(d);
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const std::span<double> point = std::span(moved).subspan(lane * d, d);
    rng_.fill_normal(step);
    for (double& x : step) x *= length;
    shape.centre.assign(point.begin(), point.end());
    shape.place(step, point);
  }
  const Cell now = walkers_.height();
  Cell ratios = walkers_.try_scales(moved);
  for (std::size_t lane = 0; lane < lanes; ++lane) ratios[lane] -= now[lane];
  length *= std::exp(gain_ * (mean_of(decide(ratios)) - wanted_acceptance));
}

// Where the stand-in is exact and whole, the scales take no notice of the noise, so it is drawn only at the end.
Sweeps::Record Sweeps::run(std::size_t sweeps) {
  constexpr double steps_worth_a_jump = 2.5;
  const bool jumps_twice =
      walkers_.branches() != nullptr ? are_jumps_hard_ : !walkers_.is_gaussian() && steps_ > steps_worth_a_jump;
  const bool is_collapsed = walkers_.is_collapsed();
  Record record;
  for (std::size_t sweep = 1; sweep <= sweeps; ++sweep, ++turn_) {
    for (std::size_t block = 0; block < walkers_.block_count(); ++block) {
      walkers_.enter(block);
      // Each block costs a pass over the rows. If the scales jump as readily in any, the blocks take turns.
      const bool is_passed_over = takes_turns_ && (turn_ + block) % walkers_.block_count() != 0;
      if (proposal_ && !is_passed_over) jump(true, for_trunk_ && !moves_trunk_alone_);
      if (proposal_ && jumps_twice) jump(true, false);
      if (proposal_ && is_strolling_) stroll(block);
      if (walkers_.branches() != nullptr) {
        move_branches(record);
      } else if (!is_collapsed || (sweep == sweeps && gain_ == 0))
        move_effects(record);
    }
  }
  return record;
}

Cell Sweeps::weigh_draws(Rng& rng) {
  const auto [scales, densities] =
      proposal_ ? proposal_->draw(lanes, rng) : ScaleProposal::Drawn{walkers_.scales(), std::vector(lanes, 0.0)};
  Cell weights = walkers_.log_weight(scales, rng);
  for (std::size_t lane = 0; lane < lanes; ++lane)
    weights[lane] = std::fmax(weights[lane] - densities[lane], -infinity);
  return weights;
}

void Sweeps::stir() {
  Record record;
  for (int move = 0; move < 2; ++move) move_effects(record);
}

}  // namespace bmod::latent
