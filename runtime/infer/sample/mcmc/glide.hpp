// A transition at constant speed, in which the gradient only turns the direction (Robnik, Cohn-Gordon and Seljak 2025,
// "Metropolis adjusted microcanonical Hamiltonian Monte Carlo"). No budget of energy limits how far the density may
// fall along it, so scales and tails mix sooner than under NUTS.
#pragma once

#include "runtime/infer/sample/mcmc/phase.hpp"
#include "stdlib/random.hpp"

namespace bmod::mcmc {

class Glide {
 public:
  // Both are in sds of each coordinate.
  struct Tuning {
    double step, length;
  };

  explicit Glide(std::size_t dimension) : probe_(dimension) {}

  // As in Nuts. There must be more than one dimension.
  void begin(const Phase& state, const Tuning& tuning, Rng& rng);
  Phase& probe() { return probe_; }
  bool advance(Phase& state, Rng& rng);
  const Outcome& outcome() const { return outcome_; }

 private:
  void turn(double share_of_step);
  void drift();

  Phase probe_;  // its momentum is the direction
  Outcome outcome_;
  unsigned steps_ = 0;
  double stride_ = 0, work_ = 0;  // that the turns have done
};

}  // namespace bmod::mcmc
