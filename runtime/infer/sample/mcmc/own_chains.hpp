// What the samplers share whose chains make moves of their own, and go on from where they stopped.
#pragma once

#include <algorithm>

#include "runtime/infer/budget.hpp"
#include "runtime/infer/sample/mcmc/convergence.hpp"

namespace bmod::mcmc {

class OwnChains : public Sampler {
 public:
  const Points& points() const override { return points_; }

  Diagnostics diagnostics() const override {
    return {.draws = points_.count, .ess = convergence_.ess, .r_hat = convergence_.r_hat};
  }

  bool extend(std::size_t count) override {
    count = std::min(count, most_points(points_.width()));
    const auto timer = budget_.start();
    if (settings_.draws || count <= points_.count || timer.expired()) return false;
    draw_until(count, timer);
    return true;
  }

 protected:
  explicit OwnChains(const SamplerRequest& request)
      : settings_(request.settings), points_{.nodes = request.part.nodes(), .chains = chain_count(settings_)} {}

  // Adds to the points, and judges them all afresh.
  virtual void draw_until(std::size_t count, const TimeBudget::Timer& timer) = 0;

  Settings settings_;
  Points points_;
  TimeBudget budget_;
  Convergence convergence_;
};

}  // namespace bmod::mcmc
