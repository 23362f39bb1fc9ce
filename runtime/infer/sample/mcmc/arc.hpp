// A transition for posteriors that are nearly standard Normal once whitened. The Normal part of the motion is a
// rotation, which is done exactly, so only what is left needs gradients, and a few of them cover a quarter turn
// (Shahbaba et al. 2014, "Split Hamiltonian Monte Carlo"). The end is accepted or rejected by Metropolis.
#pragma once

#include "runtime/infer/sample/mcmc/phase.hpp"
#include "stdlib/random.hpp"

namespace bmod::mcmc {

class Arc {
 public:
  explicit Arc(std::size_t dimension) : probe_(dimension) {}

  // As in Nuts.
  void begin(const Phase& state, unsigned steps, Rng& rng);
  Phase& probe() { return probe_; }
  bool advance(Phase& state, Rng& rng);
  const Outcome& outcome() const { return outcome_; }

 private:
  void kick_and_rotate(const Phase& from, double kick);

  Phase probe_;
  Outcome outcome_;
  unsigned steps_ = 0;
  double cosine_ = 0, sine_ = 0;
};

}  // namespace bmod::mcmc
