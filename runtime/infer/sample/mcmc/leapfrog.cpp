#include "runtime/infer/sample/mcmc/leapfrog.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/infer/sample/mcmc/vectors.hpp"

namespace bmod::mcmc {
namespace {

constexpr double divergent_error = 1000;  // of the energy, as in Stan
constexpr double tolerated_error = 4;
constexpr unsigned finest_halvings = 7;

}  // namespace

void Leapfrog::begin(const Phase& from, double length, bool may_divide) {
  from_ = &from;
  length_ = length;
  tolerance_ = may_divide ? tolerated_error : divergent_error;
  most_halvings_ = may_divide ? finest_halvings : 0;
  halvings_ = 0;
  returning_ = false;
  begin_pass(from, length, 0);
}

void Leapfrog::begin_pass(const Phase& from, double length, unsigned halvings) {
  pass_halvings_ = halvings;
  steps_left_ = 1U << halvings;
  step_ = length / steps_left_;
  lowest_energy_ = highest_energy_ = from.energy;
  drift_from(from);
}

void Leapfrog::drift_from(const Phase& from) {
  last_kinetic_ = from.energy + from.log_density;
  view(probe_.momentum) = view(from.momentum) + step_ / 2 * view(from.gradient);
  view(probe_.position) = view(from.position) + step_ * view(probe_.momentum);
}

Leapfrog::Status Leapfrog::advance() {
  // Density 0 that is met at an ordinary speed is an edge of the support, which no shorter step would move.
  if (!std::isfinite(probe_.log_density)) {
    const bool was_flung = !(view(probe_.momentum).squaredNorm() / 2 < 2 * last_kinetic_ + tolerated_error);
    return was_flung ? after_miss() : Status::blocked;
  }
  view(probe_.momentum) += step_ / 2 * view(probe_.gradient);
  probe_.energy = view(probe_.momentum).squaredNorm() / 2 - probe_.log_density;
  lowest_energy_ = std::min(lowest_energy_, probe_.energy);
  highest_energy_ = std::max(highest_energy_, probe_.energy);
  // Without division a fall in energy is welcome: it is how a chain leaves a poor start.
  const double error = highest_energy_ - (most_halvings_ > 0 ? lowest_energy_ : from_->energy);
  if (std::isnan(probe_.energy) || error > tolerance_) return after_miss();
  if (--steps_left_ == 0) return after_hit();
  drift_from(probe_);
  return Status::pending;
}

Leapfrog::Status Leapfrog::after_miss() {
  if (returning_) {
    if (pass_halvings_ == 0) return Status::arrived;
    begin_pass(end_, -length_, pass_halvings_ - 1);
  } else {
    // A jump in the density looks the same at every division, and is no sign of a region that chains cannot enter.
    if (halvings_ == most_halvings_) {
      const double kinetic = probe_.energy + probe_.log_density;
      return std::abs(kinetic - last_kinetic_) < tolerated_error / 2 ? Status::blocked : Status::divergent;
    }
    begin_pass(*from_, length_, ++halvings_);
  }
  return Status::pending;
}

Leapfrog::Status Leapfrog::after_hit() {
  if (returning_) return Status::blocked;
  std::swap(probe_, end_);
  if (halvings_ == 0) return Status::arrived;
  returning_ = true;
  begin_pass(end_, -length_, halvings_ - 1);
  return Status::pending;
}

}  // namespace bmod::mcmc
