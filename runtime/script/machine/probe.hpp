// A search of a simulator for its rare branches: now and then a draw goes far into a tail, to any of a few values, or
// to a number that the simulator may compare it with. In some runs all the draws of one statement lean to its first or
// last value.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

// When a statement's next draw is changed. Statements take equal turns, however often each of them runs.
struct Turns {
  std::size_t wait = 0;  // in draws
  std::size_t passed = 0;
  double chance = 0;  // that each draw had, when the wait was chosen
};

class Probe {
 public:
  // The marks are the numbers that the simulator names.
  Probe(std::size_t members, std::span<const double> marks) : members_(members), marks_(marks) {}

  // Gives the number of the statement that leans in this run, if one does.
  std::optional<std::size_t> begin_run(std::size_t statements, Rng& rng);
  void end_run(std::size_t steps);

  void choose_wait(Turns& turns, std::size_t statements, Rng& rng) const;
  // Replaces one member of `drawn`, which is a draw of `dist`.
  void change(const Dist& dist, double chance, std::span<const double> drawn_before, std::span<double> drawn, Rng& rng);

  bool lean(const Dist& dist, std::span<double> drawn, Rng& rng);  // false once no more of them should

  // A far value may be the length of a loop.
  std::size_t most_steps() const { return 100'000 + 30 * usual_steps_; }

  std::vector<double> weights;  // of each run

 private:
  std::size_t members_, usual_steps_ = 0, leant_ = 0;
  std::span<const double> marks_;
  double odds_against_leaning_ = 0;  // this way in this run
  bool leans_up_ = false;
};

}  // namespace bmod
