// Draws of several independent fits, and of the closed forms below them, side by side.
#pragma once

#include "runtime/infer/budget.hpp"
#include "runtime/plan/fit.hpp"

namespace bmod {

class JointDraws {
 public:
  // Only the cores of the fits are drawn, and then `forms` given them.
  JointDraws(std::vector<std::shared_ptr<const Fit>> fits, std::vector<Unknown> forms, const Settings& settings);

  const Points& points();
  bool grow(std::size_t count);  // false if no more may be drawn
  const Sampler* only_sampler() const;
  // Of several runs: the densities add up, a divergence in any counts, and the rest is that of the first.
  DrawStatistics statistics() const;

 private:
  std::size_t sampled_count() const;
  Points drawn(Points points, Key seed) const;
  void rebuild();
  void append(std::size_t count);

  std::vector<std::shared_ptr<const Fit>> fits_;
  std::vector<Sampler*> samplers_;
  std::vector<Unknown> forms_;
  Settings settings_;
  TimeBudget budget_;
  Points points_;
};

// Rows of the points that can stand as equally weighted draws: `count` of them, or as many as the weights are worth.
std::vector<std::size_t> resampled_rows(const Points& points, std::optional<std::size_t> count, Rng& rng);

}  // namespace bmod
