// The data may be blind to a change of sign, or to a swap of two rates, which only the priors at the top tell apart.
// Among many effects no chain crosses between the two images, and no search weighs them. So the density is added to its
// mirror image, which makes the two alike, and a coin given the rest says which is meant.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// Nothing unless the part has many effects, and exactly one such mirror.
Reduction with_mirror_image(const Part& part);

}  // namespace bmod
