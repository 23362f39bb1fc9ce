// The Normal approximation at each mode of a posterior: what `importance` and `laplace` start from.
#pragma once

#include "runtime/sampling/proposal.hpp"
#include "runtime/sampling/sampler.hpp"

namespace bmod {

struct NormalFit {
  Unconstrained space;
  Surface surface;
  std::vector<Ellipse> shapes;     // at the modes that carry any mass, the heaviest first
  std::vector<double> log_masses;  // Laplace's estimate for each
  bool is_complete = true;         // each was reached often enough that no other is likely to be left

  static Claim<NormalFit> claim(const SamplerRequest& request, SearchLimits limits, Rng& rng);
};

}  // namespace bmod
