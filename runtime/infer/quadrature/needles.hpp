// Where the location of a mixture's part meets a datum, the posterior has a needle that narrows with the part's scale.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod::quadrature {

// Keeps such scales wider than rounding. A needle's mass does not depend on its width, so long as it meets one datum
// and nothing else changes across it. Where that is in doubt the part stays as it is.
Part with_blunt_needles(Part part);

}  // namespace bmod::quadrature
