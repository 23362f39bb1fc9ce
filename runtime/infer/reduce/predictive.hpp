// Predictive distributions in closed form.
#pragma once

#include "runtime/model/model.hpp"

namespace bmod {

// The distribution of each member of `child`, taken by itself, with `parent` integrated out over `parent.prior`:
// Poisson over Gamma is NegativeBinomial, and Normal over an InverseGamma variance is StudentT.
std::optional<Dist> predictive(const Dist& child, const Unknown& parent);

}  // namespace bmod
