// Coordinates that have no neck, for effects that each have a row of their own.
#pragma once

#include "runtime/infer/diagnose/necks.hpp"

namespace bmod {

// Each such effect is defined by its standard score, as if its prior and its row were both Normal. So it follows its
// datum as the noise shrinks, and its prior as that does. The posterior is the same. Nothing is removed if some row has
// no effect of its own.
Reduction anchored_at_data(Part part, const Noise& noise);

}  // namespace bmod
