// One Markov chain: its state, its own random stream, and the transition that it is in the middle of.
#pragma once

#include "runtime/infer/sample/mcmc/arc.hpp"
#include "runtime/infer/sample/mcmc/glide.hpp"
#include "runtime/infer/sample/mcmc/nuts.hpp"

namespace bmod::mcmc {

class Chain {
 public:
  Chain(std::size_t dimension, std::uint64_t seed)
      : state(dimension), rng(seed), nuts_(dimension), arc_(dimension), glide_(dimension) {}

  void begin_nuts(Nuts::Tuning tuning);
  void begin_arc(unsigned steps);
  void begin_glide(const Glide::Tuning& tuning);

  // The point that wants its density and gradient next. Once it has them, `advance` is true if the transition is over.
  Phase& probe() { return on_ == On::arc ? arc_.probe() : on_ == On::glide ? glide_.probe() : nuts_.probe(); }
  bool advance() {
    return on_ == On::arc     ? arc_.advance(state, rng)
           : on_ == On::glide ? glide_.advance(state, rng)
                              : nuts_.advance(state, rng);
  }
  const Outcome& outcome() const {
    return on_ == On::arc ? arc_.outcome() : on_ == On::glide ? glide_.outcome() : nuts_.outcome();
  }

  Phase state;
  std::vector<double> discrete;  // the values of the discrete unknowns
  double step = 1;               // of the leapfrog
  Rng rng;

 private:
  void refresh_momentum();

  Nuts nuts_;
  Arc arc_;
  Glide glide_;
  enum class On : std::uint8_t { nuts, arc, glide } on_ = On::nuts;
};

}  // namespace bmod::mcmc
