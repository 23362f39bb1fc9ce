// Whether chains agree on what the data see, whatever their coordinates do.
#pragma once

#include "runtime/infer/sample/mcmc/convergence.hpp"

namespace bmod::mcmc {

// The worst mixing of the log prior, the log likelihood, and the log densities of observations spread over the data.
Convergence assess_fit_to_data(const Part& part, const Points& points);

}  // namespace bmod::mcmc
