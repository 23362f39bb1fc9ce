// Priors that tempering and patches can work with, in the place of those that they cannot. A factor makes up the
// difference, and the unknowns keep their order and their values.
#pragma once

#include "runtime/infer/part.hpp"
#include "stdlib/random.hpp"

namespace bmod {

// Half of Gamma(0.001, 0.001) lies below the least double.
Part with_drawable_priors(Part part, Rng& rng);

// Where a mixture's second mean is `first + gap`, an empty first part leaves a thin ridge. It is straight in the gap
// itself, but no patches could follow its curve in the gap's log.
Part with_gaps_on_real_line(Part part);

}  // namespace bmod
