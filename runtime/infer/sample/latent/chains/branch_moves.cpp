// The walkers' moves by branch.
#include <algorithm>
#include <cmath>

#include "lang/base/run.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/sample/latent/chains/walkers.hpp"

namespace bmod::latent {

Cell Walkers::try_trunk(std::span<const double> trunk, std::span<const double> scales) {
  trial_moves_scales_ = !std::ranges::equal(scales, scales_);
  trial_scales_.assign(scales.begin(), scales.end());
  if (trial_moves_scales_) factorise_at(scales, trial_factor_);
  load_rows(scales, dimension_, trial_ + size_ * lanes);
  trial_trunk_.resize(trunk.size());
  load_rows(trunk, branches_->trunk.size(), trial_trunk_.data());
  swap_trunk();
  const Cell height = evaluate(trial_moves_scales_ ? trial_factor_ : factor_, noise_);
  swap_trunk();
  return height;
}

void Walkers::swap_trunk() {
  for (std::size_t k = 0; k < branches_->trunk.size(); ++k)
    std::swap_ranges(&trial_trunk_[k * lanes], &trial_trunk_[k * lanes] + lanes, &noise_[branches_->trunk[k] * lanes]);
}

std::vector<double> Walkers::trunk() const {
  std::vector<double> rows;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    for (const std::uint32_t j : branches_->trunk) rows.push_back(noise_[j * lanes + lane]);
  }
  return rows;
}

double Walkers::redraw(const Tier& tier, Rng& rng) {
  count_work(30 * tier.redrawn.places.size());
  algebra_.redraw(tier, draw_seeds(rng), noise_.data(), work_.data());
  load_rows(scales_, dimension_, trial_ + size_ * lanes);
  evaluate(factor_, noise_);
  const TierTrial trial{noise_.data(), effects_.data(), by_effect_.data(),
                        work_.data(),  trial_,          density_.output() + lanes};
  Cell gains;
  const double share = algebra_.judge(tier, draw_seeds(rng), trial, gains);
  add_scaled(log_density_, 1, gains);
  return share;
}

void Walkers::give_up_branches(const Structure& structure) {
  branches_.reset();
  for (Cells* cells : {&momentum_, &slope_}) cells->resize(size_ * lanes);
  use_density(density_program(structure, threads_));
}

void Walkers::start_branches(const Structure& structure) {
  branches_ = Branches::of(structure, blocks_[0].triangle());
  if (!branches_) return;
  const Cell before = log_density_;
  const Expr& shares = branches_->shares;
  use_density(Program(std::array{structure.effects, structure.scales},
                      std::array{sum(shares) + branches_->of_trunk + structure.free_of_effects, shares}, threads_));
  momentum_ = slope_ = Cells();
  // The rows are all of the density, unless a prior has a constant of its own or rounding tells the two apart.
  const auto agree = [](double a, double b) { return std::abs(a - b) < 1e-3; };
  if (!std::ranges::equal(before, log_density_, agree)) give_up_branches(structure);
}

void Walkers::use_density(Program density) {
  density_ = std::move(density);
  trial_ = density_.input();
  start(state());
}

}  // namespace bmod::latent
