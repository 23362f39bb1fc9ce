#include "runtime/infer/sample/mcmc/chain.hpp"

#include <numeric>

namespace bmod::mcmc {

void Chain::refresh_momentum() {
  rng.fill_normal(state.momentum);
  const std::vector<double>& momentum = state.momentum;
  state.energy = std::transform_reduce(momentum.begin(), momentum.end(), momentum.begin(), 0.0) / 2 - state.log_density;
}

void Chain::begin_nuts(Nuts::Tuning tuning) {
  on_arc_ = false;
  refresh_momentum();
  tuning.step *= 0.9 + 0.2 * rng.uniform();  // a fixed step can fall in with a period of the motion
  nuts_.begin(state, tuning, rng);
}

void Chain::begin_arc(unsigned steps) {
  on_arc_ = true;
  refresh_momentum();
  arc_.begin(state, steps, rng);
}

}  // namespace bmod::mcmc
