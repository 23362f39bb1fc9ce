#include "runtime/infer/sample/mcmc/glide.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/infer/sample/mcmc/vectors.hpp"

namespace bmod::mcmc {

void Glide::begin(const Phase& state, const Tuning& tuning, Rng& rng) {
  const double length = tuning.length * (0.6 + 0.8 * rng.uniform());  // a fixed one can fall in with a period
  steps_ = static_cast<unsigned>(std::max(std::round(length / tuning.step), 1.0));
  outcome_ = {.step = tuning.step};
  stride_ = tuning.step * std::sqrt(state.position.size());
  work_ = 0;
  probe_ = state;
  view(probe_.momentum) /= view(probe_.momentum).norm();
  turn(0.5);
  drift();
}

// The exact motion of the direction under a gradient that is held still.
void Glide::turn(double share_of_step) {
  auto direction = view(probe_.momentum);
  const double pull = view(probe_.gradient).norm(), freedom = static_cast<double>(probe_.position.size()) - 1;
  if (pull == 0) return;
  const double rapidity = share_of_step * stride_ * pull / freedom, decay = std::exp(-rapidity);
  const double along = std::clamp(direction.dot(view(probe_.gradient)) / pull, -1.0, 1.0);
  const double growth = (1 + along + (1 - along) * decay * decay) / 2;
  direction = decay * direction + (1 - decay) * (1 + decay + along * (1 - decay)) / (2 * pull) * view(probe_.gradient);
  direction /= direction.norm();
  work_ += freedom * (rapidity + std::log(growth));
}

void Glide::drift() { view(probe_.position) += stride_ * view(probe_.momentum); }

bool Glide::advance(Phase& state, Rng& rng) {
  constexpr double rough_error = 10;
  const bool is_last = ++outcome_.gradients == steps_;
  turn(is_last ? 0.5 : 1);
  const double gain = probe_.log_density - state.log_density, error = work_ - gain;
  if (!is_last && std::isfinite(error)) {
    drift();
    return false;
  }
  outcome_.is_rough = !(std::abs(error) < rough_error);
  if (!std::isfinite(error)) return true;
  probe_.energy = state.energy - gain;
  outcome_.acceptance = std::exp(std::min(-error, 0.0));
  outcome_.moved = rng.uniform() < outcome_.acceptance;
  if (outcome_.moved) std::swap(state, probe_);
  return true;
}

}  // namespace bmod::mcmc
