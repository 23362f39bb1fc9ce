// Where the tails of two unknowns widen together, most of a mean can come from a hump that no draw comes near, and
// that lies on no axis.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// About how much of the mean of `size`, a single number that is not negative, comes from such humps. The points are
// draws of the part's unknowns.
double mean_beyond_draws(const Part& part, const Points& points, const Expr& size);

}  // namespace bmod
