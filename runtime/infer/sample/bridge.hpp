// Evidence from posterior draws, by bridge sampling.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// `draws` are of the unknown that holds the free coordinates, and `log_density` has the Jacobian and every constant.
Estimates bridge_log_evidence(const Expr& log_density, const Points& draws, Rng& rng);

}  // namespace bmod
