// One Markov chain: its state, its own random stream, and the transition that it is in the middle of.
#pragma once

#include "runtime/infer/sample/mcmc/arc.hpp"
#include "runtime/infer/sample/mcmc/nuts.hpp"

namespace bmod::mcmc {

class Chain {
 public:
  Chain(std::size_t dimension, std::uint64_t seed) : state(dimension), rng(seed), nuts_(dimension), arc_(dimension) {}

  void begin_nuts(Nuts::Tuning tuning);
  void begin_arc(unsigned steps);

  // The point that wants its density and gradient next. Once it has them, `advance` is true if the transition is over.
  Phase& probe() { return on_arc_ ? arc_.probe() : nuts_.probe(); }
  bool advance() { return on_arc_ ? arc_.advance(state, rng) : nuts_.advance(state, rng); }
  const Outcome& outcome() const { return on_arc_ ? arc_.outcome() : nuts_.outcome(); }

  Phase state;
  std::vector<double> discrete;  // the values of the discrete unknowns
  double step = 1;               // of the leapfrog
  Rng rng;

 private:
  void refresh_momentum();

  Nuts nuts_;
  Arc arc_;
  bool on_arc_ = false;
};

}  // namespace bmod::mcmc
