// For a few continuous unknowns whose posterior has defeated the gradient: curved ridges, funnels, and regimes of
// very different size. A tempered population finds its shape, patches are fitted to that, and Metropolis chains leap
// among the patches. The patches only propose, so no approximation reaches an answer.
#pragma once

#include "runtime/infer/sample/sampler.hpp"

namespace bmod {

constexpr std::size_t most_patchwork_dimensions = 12;
std::size_t most_patchwork_dimensions_of(const Part& part);  // more for a mixture, whose shelves need no tempering
constexpr double patchwork_evaluations = 300'000;            // about

// It claims the part only if its chains mix.
SamplerClaim claim_patchwork(const SamplerRequest& request);

// The same, but only for a mixture with mass on shelves, which the gradient would be slow to fail on.
SamplerClaim claim_shelves(const SamplerRequest& request);

}  // namespace bmod
