// The Normal approximation at each mode of a posterior: what `importance` and `laplace` start from.
#pragma once

#include "runtime/infer/budget.hpp"
#include "runtime/infer/sample/proposal.hpp"
#include "runtime/infer/sample/sampler.hpp"

namespace bmod {

struct NormalFit {
  Unconstrained space;
  Surface surface;
  std::vector<Ellipse> shapes;     // at the modes that carry any mass, the heaviest first
  std::vector<double> log_masses;  // Laplace's estimate for each
  bool is_complete = true;         // no other is likely to be left
  bool is_concave = false;         // the log density, which then has one peak and no shelf

  static Claim<NormalFit> claim(const SamplerRequest& request, SearchLimits limits, Rng& rng);
};

// Independent draws from a proposal that is built on a Normal fit, with their importance weights.
class NormalFitSampler : public Sampler {
 public:
  const Points& points() const override { return points_; }
  bool extend(std::size_t count) override;

 protected:
  NormalFitSampler(const SamplerRequest& request, NormalFit fit, Rng rng, Proposal (*propose)(const NormalFit&));

  void draw(std::size_t count);  // until there are so many, or time or memory runs out
  virtual void publish() = 0;    // makes the points from the draws

  // Audits of the draws, each a share of the posterior.
  double mass_out_of_reach();
  double mass_in_thin_tails();
  Diagnostic missed_mass() const;
  static constexpr double most_missed_if_forced = 0.003, nearly_exact = 0.9;  // the second is an efficiency

  Part part_;
  NormalFit fit_;
  Rng rng_;
  std::optional<std::size_t> wanted_;
  TimeBudget budget_;
  Proposal proposal_;
  WeightedDraws draws_;
  Points points_;
};

}  // namespace bmod
