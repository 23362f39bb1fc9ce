// Eight chains, one to a lane, in coordinates where the effects are noise that the scales shift and stretch. Were the
// stand-in Normal exact, the noise would be standard and free of the scales. Every move is judged by the model's own
// density, so a poor stand-in slows the chains but does not bias them.
#pragma once

#include "runtime/infer/sample/latent/algebra/linear_factor.hpp"
#include "runtime/infer/sample/latent/ascent.hpp"
#include "runtime/infer/sample/latent/chains/branches.hpp"
#include "runtime/infer/sample/latent/chains/sites.hpp"

namespace bmod::latent {

// Of the effects and the scales, with its gradient by the effects unless all the rows are Normal.
Program density_program(const Structure& structure, std::size_t threads);

class Walkers final : public Climbers {
 public:
  Walkers(const Structure& structure, Precision precision, std::vector<Block> blocks, Program density,
          std::size_t threads, std::size_t& gradient_count);

  std::size_t dimension() const { return dimension_; }  // of the scales
  std::size_t block_count() const { return blocks_.size(); }
  bool is_gaussian() const { return !sites_; }
  bool is_collapsed() const { return is_gaussian() && block_count() == 1; }  // the stand-in is exact and whole

  // The state, as cells. Scales are a row for each lane.
  const std::vector<double>& scales() const override { return scales_; }
  const Cell& log_density() const { return log_density_; }
  const Cell& least_pivot_share() const { return factor_.pivots.least_share; }
  Cell height() const override;  // the log density of the scales and the noise
  Cell log_noise_density() const { return log_noise_density(noise_); }
  void copy_point(double* inputs) const;  // the effects and then the scales

  struct State {
    std::vector<double> scales;
    Cells effects;  // all 0 if there are none
  };
  State state() const { return {scales_, effects_}; }
  void start(const State& state);
  void enter(std::size_t block);  // whose noise the moves that follow are in

  // Each gives the height of a trial, which `accept` makes the state in some lanes.
  Cell try_scales(std::span<const double> scales) override;
  Cell try_shrunk_noise(const Cell& shares);
  Cell try_fresh_noise(Rng& rng);
  // These give the log of the Metropolis ratio. The first is for a Gaussian model, and keeps the stand-in's draws
  // unless rounding has spoilt it. The second turns the noise exactly, and kicks it by what the stand-in lacks.
  Cell try_redraw(Rng& rng);
  Cell try_turn(unsigned steps, const Cell& angles, Rng& rng);
  void accept(const Cell& is_accepted) override;
  void redraw_unchecked(Rng& rng);  // once such trials have shown that rounding spoils none

  // Takes the factor to first order if that serves nearly as well in this neighbourhood, and otherwise the exact one.
  void fit_factor_to(const Neighbourhood& around);
  bool has_linear_factor() const { return linear_around_.has_value(); }
  void drop_linear_factor();

  // Moves by branch take the place of turns, if the model has branches, until they are given up.
  void start_branches(const Structure& structure);
  void give_up_branches(const Structure& structure);
  const Branches* branches() const { return branches_ ? &*branches_ : nullptr; }
  double redraw(const Tier& tier, Rng& rng);  // gives the share of its units that moved
  std::vector<double> trunk() const;          // its noise, a row for each lane
  Cell try_trunk(std::span<const double> trunk, std::span<const double> scales);

  // Of the height over the standard Normal density of fresh noise, at these scales. It cannot be accepted.
  Cell log_weight(std::span<const double> scales, Rng& rng);

  // Sites are fitted to the mean slope and curvature over the states that were noted, or over the current one alone.
  void note_for_sites();
  void refit_sites();
  void fit_sites_here();
  // From here on the sites follow the scales. It needs one block.
  void start_drift(const Neighbourhood& around);
  void note_for_drift();  // and for the sites
  void refit_drift();

 private:
  Block& block() { return blocks_[entered_]; }
  Cell log_noise_density(const Cells& noise) const;
  void factorise_exactly(std::span<const double> scales, Factor& factor);
  void factorise_at(std::span<const double> scales, Factor& factor);
  void to_effects(const Factor& factor, const Cells& noise, double* effects);
  void use_density(Program density);
  void swap_trunk();
  Cell evaluate(const Factor& factor, const Cells& noise);
  Cell try_noise();
  void take_sites();
  void whiten(const double* gradient);

  const Algebra& algebra_ = algebra();
  std::size_t size_, dimension_, threads_;
  std::size_t& gradient_count_;
  Precision precision_;
  Program density_, multipliers_;
  double* trial_ = density_.input();
  Expr scales_node_;
  std::optional<Sites> sites_;
  std::vector<Block> blocks_;
  std::size_t entered_ = 0;
  bool is_stale_ = true;  // the factor is not that of the state
  std::optional<Neighbourhood> linear_around_;
  std::optional<LinearFactor> linear_;  // made when it is first needed
  std::optional<Branches> branches_;

  std::vector<double> scales_, trial_scales_;
  Cells effects_, noise_, trial_noise_, trial_trunk_, momentum_, slope_, work_;
  Cells by_effect_;  // what follows the log density in its program: the gradient, or the shares of the branches
  Cell log_density_{};
  Factor factor_, trial_factor_;
  bool trial_moves_scales_ = false;
};

}  // namespace bmod::latent
