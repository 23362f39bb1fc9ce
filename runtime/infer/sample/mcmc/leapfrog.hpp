// One step of a trajectory. Where a single leapfrog loses too much energy it is done as 2, 4, 8, ... shorter ones
// (Bou-Rabee et al. 2025, "The within-orbit adaptive leapfrog no-U-turn sampler"), so the neck of a funnel costs
// more only while a chain is in it.
#pragma once

#include <cstdint>

#include "runtime/infer/sample/mcmc/phase.hpp"

namespace bmod::mcmc {

class Leapfrog {
 public:
  enum class Status : std::uint8_t {
    pending,    // `probe` wants its density and gradient
    arrived,    // `end` holds the result
    blocked,    // by the edge of the support, or because the way back would take other steps
    divergent,  // no division of the step was fine enough
  };

  explicit Leapfrog(std::size_t dimension) : probe_(dimension), end_(dimension) {}

  // `from` must stay as it is until the step ends. The length is negative to go back in time.
  void begin(const Phase& from, double length, bool may_divide);
  Phase& probe() { return probe_; }
  Status advance();  // once the probe has its density and gradient
  Phase& end() { return end_; }
  bool was_divided() const { return halvings_ > 0; }

 private:
  void begin_pass(const Phase& from, double length, unsigned halvings);
  void drift_from(const Phase& from);
  Status after_miss();
  Status after_hit();

  Phase probe_, end_;
  const Phase* from_ = nullptr;
  double length_ = 0, tolerance_ = 0;
  unsigned halvings_ = 0, most_halvings_ = 0;
  bool returning_ = false;  // checking that no coarser pass leads back from the end

  // The pass in hand.
  double step_ = 0, lowest_energy_ = 0, highest_energy_ = 0, last_kinetic_ = 0;
  unsigned pass_halvings_ = 0, steps_left_ = 0;
};

}  // namespace bmod::mcmc
