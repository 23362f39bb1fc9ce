// Chains for models with many Gaussian effects and a few scales: multilevel models, series and fields.
#pragma once

#include "runtime/infer/sample/sampler.hpp"

namespace bmod {

// For a part as it was declared. It passes over those that the exact methods may well take.
SamplerClaim claim_latent(const SamplerRequest& request);
// For what the exact methods have left of such a part. It takes any part if it is forced.
SamplerClaim claim_latent_core(const SamplerRequest& request);

}  // namespace bmod
