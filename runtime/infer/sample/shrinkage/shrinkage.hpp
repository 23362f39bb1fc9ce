// Regressions in which each coefficient has a scale or a switch of its own: the horseshoe, and spike and slab. With
// the coefficients integrated out there is no funnel, and a coefficient can go in or out while the others make way.
// Each coefficient's own unknowns then have a density in closed form given the rest, so Gibbs steps visit them in turn.
#pragma once

#include "runtime/infer/sample/sampler.hpp"

namespace bmod {

// It passes the part on if its chains do not mix.
SamplerClaim claim_shrinkage(const SamplerRequest& request);

}  // namespace bmod
