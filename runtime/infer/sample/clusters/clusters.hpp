// Mixtures of Normals. Under vague priors each number of components in use is a mode of its own, which no chain leaves
// by small steps. These chains keep the labels, and split and merge whole groups (Jain and Neal, 2004).
#pragma once

#include "runtime/infer/sample/sampler.hpp"

namespace bmod {

// These pass the part on if their chains do not mix. Many components on few rows have too many modes for a Normal fit
// to be worth trying first.
SamplerClaim claim_many_clusters(const SamplerRequest& request);
SamplerClaim claim_few_clusters(const SamplerRequest& request);

}  // namespace bmod
