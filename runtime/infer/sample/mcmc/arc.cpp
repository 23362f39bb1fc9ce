#include "runtime/infer/sample/mcmc/arc.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/infer/sample/mcmc/vectors.hpp"

namespace bmod::mcmc {
namespace {

// In radians. A little over a quarter turn makes up for rejections in means, and costs variances next to nothing.
constexpr double least_turn = 1.7, most_turn = 2.1;

}  // namespace

void Arc::begin(const Phase& state, unsigned steps, Rng& rng) {
  steps_ = steps;
  outcome_ = {.step = std::lerp(least_turn, most_turn, rng.uniform()) / steps};
  cosine_ = std::cos(outcome_.step);
  sine_ = std::sin(outcome_.step);
  kick_and_rotate(state, outcome_.step / 2);
}

// The force of the standard Normal is -position, so gradient + position is the force that is left.
void Arc::kick_and_rotate(const Phase& from, double kick) {
  for (std::size_t i = 0; i < from.position.size(); ++i) {
    const double position = from.position[i], momentum = from.momentum[i] + kick * (from.gradient[i] + position);
    probe_.position[i] = cosine_ * position + sine_ * momentum;
    probe_.momentum[i] = cosine_ * momentum - sine_ * position;
  }
}

bool Arc::advance(Phase& state, Rng& rng) {
  ++outcome_.gradients;
  if (!std::isfinite(probe_.log_density)) return true;
  if (outcome_.gradients < steps_) {
    kick_and_rotate(probe_, outcome_.step);
    return false;
  }
  view(probe_.momentum) += outcome_.step / 2 * (view(probe_.gradient) + view(probe_.position));
  probe_.energy = view(probe_.momentum).squaredNorm() / 2 - probe_.log_density;
  if (std::isnan(probe_.energy)) return true;
  outcome_.acceptance = std::exp(std::min(state.energy - probe_.energy, 0.0));
  outcome_.moved = rng.uniform() < outcome_.acceptance;
  if (outcome_.moved) std::swap(state, probe_);
  return true;
}

}  // namespace bmod::mcmc
