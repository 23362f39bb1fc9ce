// Draws from the walkers themselves.
#pragma once

#include "runtime/infer/sample/latent/chains/walkers.hpp"
#include "runtime/infer/sample/sampler.hpp"

namespace bmod::latent {

SamplerClaim thinned_chains(const SamplerRequest& request, Structure structure, std::unique_ptr<Walkers> walkers);

}  // namespace bmod::latent
