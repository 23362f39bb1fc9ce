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

// How many equally weighted rows stand for weighted points. As many as they are worth have few repeats, which suits a
// figure. As many as there are lose less of what the weights know, and suit draws that are handed out.
enum class Resampling : std::uint8_t { worth, whole_run };

std::size_t resampled_count(const Points& points, Resampling resampling);
std::vector<std::size_t> resampled_rows(const Points& points, std::size_t count, Rng& rng);

}  // namespace bmod
