// Independent draws of the scales, weighted by their exact marginal density. The effects are drawn only on demand.
#pragma once

#include "runtime/infer/budget.hpp"
#include "runtime/infer/sample/latent/marginal.hpp"
#include "runtime/infer/sample/sampler.hpp"

namespace bmod::latent {

// Null if the weights are too uneven.
std::shared_ptr<Sampler> weighted_draws(const SamplerRequest& request, std::unique_ptr<Marginal> marginal);

}  // namespace bmod::latent
