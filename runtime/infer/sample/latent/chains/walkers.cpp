#include "runtime/infer/sample/latent/chains/walkers.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/base/run.hpp"
#include "lang/graph/special.hpp"

namespace bmod::latent {
namespace {

Cell less_determinant(const double* log_density, const Factor& factor) {
  Cell height;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    height[lane] = log_density[lane] - factor.pivots.log_determinant[lane];
    if (!std::isfinite(height[lane])) height[lane] = -infinity;
  }
  return height;
}

}  // namespace

Program density_program(const Structure& structure, std::size_t threads) {
  const std::array inputs{structure.effects, structure.scales};
  return structure.curves.empty() ? Program(inputs, {&structure.log_density, 1}, threads)
                                  : Program::with_gradient(inputs, structure.log_density, threads);
}

Walkers::Walkers(const Structure& structure, Precision precision, std::vector<Block> blocks, Program density,
                 std::size_t threads, std::size_t& gradient_count)
    : size_(structure.effects.size()),
      dimension_(structure.scales.size()),
      threads_(threads),
      gradient_count_(gradient_count),
      precision_(std::move(precision)),
      density_(std::move(density)),
      multipliers_({&structure.scales, 1}, {&precision_.multipliers, 1}),
      scales_node_(structure.scales),
      blocks_(std::move(blocks)),
      effects_((size_ + 1) * lanes, 1) {
  for (Cells* cells : {&noise_, &trial_noise_, &work_}) cells->resize(size_ * lanes);
  if (structure.curves.empty()) return;
  for (Cells* cells : {&by_effect_, &momentum_, &slope_}) cells->resize(size_ * lanes);
  sites_.emplace(structure, threads);
}

Cell Walkers::height() const { return less_determinant(log_density_.data(), factor_); }

Cell Walkers::log_noise_density(const Cells& noise) const {
  const std::size_t count = blocks_[entered_].size();
  Cell total;
  algebra_.sum_squares(count, noise.data(), total);
  for (double& x : total) x = -x / 2 - count * special::log_sqrt_two_pi;
  return total;
}

void Walkers::copy_point(double* inputs) const {
  load_rows(scales_, dimension_, std::copy_n(effects_.data(), size_ * lanes, inputs));
}

void Walkers::start(const State& state) {
  scales_ = state.scales;
  std::fill_n(effects_.data(), size_ * lanes, 0);
  std::ranges::copy(state.effects, effects_.begin());
  copy_point(trial_);
  density_.run();
  std::copy_n(density_.output(), lanes, log_density_.data());
  std::copy_n(density_.output() + lanes, by_effect_.size(), by_effect_.data());
  is_stale_ = true;
}

void Walkers::factorise_exactly(std::span<const double> scales, Factor& factor) {
  load_rows(scales, dimension_, multipliers_.input());
  multipliers_.run();
  block().factorise(multipliers_.output(), work_.data(), factor);
}

void Walkers::factorise_at(std::span<const double> scales, Factor& factor) {
  if (!linear_around_) return factorise_exactly(scales, factor);
  if (!linear_) {
    Factor at_stencil;
    factorise_exactly(LinearFactor::stencil(*linear_around_), at_stencil);
    linear_.emplace(block().triangle(), *linear_around_, at_stencil);
  }
  linear_->move_to(scales, factor);
}

void Walkers::to_effects(const Factor& factor, const Cells& noise, double* effects) {
  if (linear_) return linear_->to_effects(factor, noise.data(), effects);
  algebra_.to_effects(block().triangle(), factor.entries.data(), factor.centre.data(), noise.data(), effects);
}

void Walkers::enter(std::size_t index) {
  if (index == entered_ && !is_stale_) return;
  entered_ = index;
  is_stale_ = false;
  copy_point(trial_);
  block().hold_others(effects_.data());
  factorise_at(scales_, factor_);
  if (linear_) return linear_->to_noise(factor_, effects_.data(), noise_.data());
  algebra_.to_noise(block().triangle(), factor_.entries.data(), factor_.centre.data(), effects_.data(), noise_.data());
}

Cell Walkers::evaluate(const Factor& factor, const Cells& noise) {
  poll_interrupt();
  count_work(2 * block().triangle().entries() + 8 * size_);
  if (!is_gaussian() && !branches_) gradient_count_ += lanes;
  to_effects(factor, noise, trial_);
  density_.run();
  return less_determinant(density_.output(), factor);
}

Cell Walkers::try_scales(std::span<const double> scales) {
  trial_moves_scales_ = true;
  trial_trunk_.clear();
  trial_scales_.assign(scales.begin(), scales.end());
  factorise_at(scales, trial_factor_);
  load_rows(scales, dimension_, trial_ + size_ * lanes);
  return evaluate(trial_factor_, noise_);
}

Cell Walkers::try_noise() {
  trial_moves_scales_ = false;
  trial_trunk_.clear();
  load_rows(scales_, dimension_, trial_ + size_ * lanes);
  return evaluate(factor_, trial_noise_);
}

Cell Walkers::try_shrunk_noise(const Cell& shares) {
  for (std::size_t i = 0; i < block().size() * lanes; ++i) trial_noise_[i] = shares[i % lanes] * noise_[i];
  return try_noise();
}

Cell Walkers::try_fresh_noise(Rng& rng) {
  draw_normal_cells(block().size(), rng, trial_noise_.data());
  return try_noise();
}

Cell Walkers::try_redraw(Rng& rng) {
  Cell ratio = try_fresh_noise(rng);
  const Cell now = height(), old_noise = log_noise_density(noise_), new_noise = log_noise_density(trial_noise_);
  for (std::size_t lane = 0; lane < lanes; ++lane) ratio[lane] += old_noise[lane] - new_noise[lane] - now[lane];
  return ratio;
}

void Walkers::redraw_unchecked(Rng& rng) {
  add_scaled(log_density_, -1, log_noise_density(noise_));
  draw_normal_cells(block().size(), rng, noise_.data());
  add_scaled(log_density_, 1, log_noise_density(noise_));
  count_work(2 * block().triangle().entries());
  to_effects(factor_, noise_, effects_.data());
}

Cell Walkers::log_weight(std::span<const double> scales, Rng& rng) {
  draw_normal_cells(block().size(), rng, trial_noise_.data());
  factorise_at(scales, trial_factor_);
  load_rows(scales, dimension_, trial_ + size_ * lanes);
  Cell weight = evaluate(trial_factor_, trial_noise_);
  const Cell of_noise = log_noise_density(trial_noise_);
  for (std::size_t lane = 0; lane < lanes; ++lane) weight[lane] -= of_noise[lane];
  return weight;
}

void Walkers::whiten(const double* gradient) {
  std::copy_n(gradient, size_ * lanes, work_.data());
  if (linear_) return linear_->solve_lower(factor_, work_.data(), slope_.data());
  algebra_.solve_lower(block().triangle(), factor_.entries.data(), work_.data(), slope_.data());
}

Cell Walkers::try_turn(unsigned steps, const Cell& angles, Rng& rng) {
  const std::size_t count = block().size();
  draw_normal_cells(block().size(), rng, momentum_.data());
  const Cell now = height(), old_momentum = log_noise_density(momentum_);
  Cell whole, half, cosine, sine, ratio{};
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    whole[lane] = angles[lane] / steps;
    half[lane] = whole[lane] / 2;
    cosine[lane] = std::cos(whole[lane]);
    sine[lane] = std::sin(whole[lane]);
  }
  std::copy_n(noise_.data(), count * lanes, trial_noise_.data());
  whiten(by_effect_.data());
  for (unsigned step = 0; step < steps; ++step) {
    algebra_.kick_and_turn(count, step == 0 ? half : whole, cosine, sine, slope_.data(), trial_noise_.data(),
                           momentum_.data());
    ratio = try_noise();
    whiten(density_.output() + lanes);
  }
  algebra_.kick_and_turn(count, half, in_all_lanes(1), {}, slope_.data(), trial_noise_.data(), momentum_.data());
  const Cell new_momentum = log_noise_density(momentum_);
  for (std::size_t lane = 0; lane < lanes; ++lane)
    ratio[lane] = std::fmax(ratio[lane] + new_momentum[lane] - old_momentum[lane] - now[lane], -infinity);
  return ratio;
}

void Walkers::accept(const Cell& is_accepted) {
  if (std::ranges::count(is_accepted, 0) == lanes) return;
  const auto copy = [&](std::size_t count, const double* from, auto& to) {
    algebra_.copy_lanes(count, is_accepted, from, to.data());
  };
  copy(size_, trial_, effects_);
  copy(1, density_.output(), log_density_);
  copy(by_effect_.size() / lanes, density_.output() + lanes, by_effect_);
  for (std::size_t i = 0; i < trial_trunk_.size(); ++i) {
    if (is_accepted[i % lanes] != 0) noise_[branches_->trunk[i / lanes] * lanes + i % lanes] = trial_trunk_[i];
  }
  if (!trial_moves_scales_) return copy(trial_trunk_.empty() ? block().size() : 0, trial_noise_.data(), noise_);
  if (linear_) {
    copy(dimension_, trial_factor_.shifts.data(), factor_.shifts);
  } else {
    copy(block().triangle().entries(), trial_factor_.entries.data(), factor_.entries);
    copy(block().size(), trial_factor_.centre.data(), factor_.centre);
  }
  copy(1, trial_factor_.pivots.log_determinant.data(), factor_.pivots.log_determinant);
  copy(1, trial_factor_.pivots.least_share.data(), factor_.pivots.least_share);
  for (std::size_t i = 0; i < scales_.size(); ++i) {
    if (is_accepted[i / dimension_] != 0) scales_[i] = trial_scales_[i];
  }
}

}  // namespace bmod::latent
