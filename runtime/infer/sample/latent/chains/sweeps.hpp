// The moves of the walkers, and their tuning.
#pragma once

#include "runtime/infer/budget.hpp"
#include "runtime/infer/sample/latent/chains/walkers.hpp"
#include "runtime/infer/sample/latent/scale_proposal.hpp"

namespace bmod::latent {

class Sweeps {
 public:
  Sweeps(Walkers& walkers, Key seed) : walkers_(walkers), rng_(seed) {}

  // Gives about how many sweeps make an independent draw, or nothing if the walkers cannot be got going.
  std::optional<double> warm_up(const Structure& structure, std::optional<std::size_t> sweeps,
                                const TimeBudget::Timer& timer);

  // Fits the proposals again, to scales that the walkers have visited, and trusts them less.
  void retune_scales(std::span<const double> visited);

  Neighbourhood neighbourhood(std::span<const double> visited) const;

  // For a search that moves the scales itself. The first brings them near their peak, and is false if it cannot.
  bool climb(const TimeBudget::Timer& timer);
  void retune_effects();
  void stir();

  struct Record {
    Cell acceptance{}, divergences{};  // of the moves of the effects
    unsigned moves = 0, gradients = 0;
  };
  Record run(std::size_t sweeps);
  void reseed(Key seed) { rng_ = Rng(seed), turn_ = 0; }
  void give_up_branches(const Structure& structure);
  void shorten_steps() { steps_ *= 1.5; }

  // Tries independent draws of the scales and the noise, and gives their log importance weights.
  Cell weigh_draws(Rng& rng);

  ScaleProposal* proposal() { return proposal_ ? &*proposal_ : nullptr; }  // none without scales

 private:
  static constexpr double most_steps = 48, far_jumps = 0.1;

  Cell decide(const Cell& log_ratios);  // gives the chance that each had
  void move_effects(Record& record);
  void move_branches(Record& record);
  Cell jump(bool moves_scales, bool moves_trunk);  // gives the chance that each had
  void stroll(std::size_t block);

  bool find_mode_of_effects();
  bool start_effects();
  void scatter(const Structure& structure);
  bool settle(const TimeBudget::Timer& timer);
  std::vector<double> adapt(std::size_t sweeps, const TimeBudget::Timer& timer);
  void start_branches(const Structure& structure);
  void review_branches(const Structure& structure);
  double slowness(std::span<const double> visited) const;
  void learn_drift(std::span<const double> visited, const TimeBudget::Timer& timer);

  Walkers& walkers_;
  Rng rng_;
  double gain_ = 0;  // of the tuning, which ends with the warm-up

  double steps_ = 2;                // in a quarter turn
  Cell caution_ = in_all_lanes(1);  // shortens the turns of a walker that is stuck in warm-up

  std::optional<Proposal> for_trunk_;  // with branches, and a trunk
  double least_tier_share_ = 1, trunk_chances_ = 0, trunk_moves_ = 0;
  bool moves_trunk_alone_ = true;

  std::vector<Ellipse> summits_;
  std::optional<ScaleProposal> proposal_;
  double jumps_ = 0, jump_chances_ = 0;

  // A random walk of the scales, for each block, where jumps are seldom taken.
  struct Stroll {
    Ellipse shape;
    double length;
  };
  std::vector<Stroll> strolls_;
  bool is_strolling_ = true, has_drift_ = false, are_jumps_hard_ = false, takes_turns_ = false;
  std::size_t turn_ = 0, exact_redraws_ = 0;
};

}  // namespace bmod::latent
