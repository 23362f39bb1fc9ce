#include "runtime/infer/sample/mcmc/chain.hpp"

#include <numeric>

namespace bmod::mcmc {

void Chain::refresh_momentum() {
  rng.fill_normal(state.momentum);
  const std::vector<double>& momentum = state.momentum;
  state.energy = std::transform_reduce(momentum.begin(), momentum.end(), momentum.begin(), 0.0) / 2 - state.log_density;
}

void Chain::begin_nuts(Nuts::Tuning tuning) {
  on_ = On::nuts;
  refresh_momentum();
  tuning.step *= 0.9 + 0.2 * rng.uniform();  // a fixed step can fall in with a period of the motion
  nuts_.begin(state, tuning, rng);
}

void Chain::begin_arc(unsigned steps) {
  on_ = On::arc;
  refresh_momentum();
  arc_.begin(state, steps, rng);
}

void Chain::begin_glide(const Glide::Tuning& tuning) {
  on_ = On::glide;
  refresh_momentum();
  glide_.begin(state, tuning, rng);
}

}  // namespace bmod::mcmc
