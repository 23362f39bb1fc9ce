// The values that a quantity takes with a probability of their own, beside a density.
#pragma once

#include "runtime/query/belief/belief.hpp"

namespace bmod {

// For each element: the heaviest of those, or else the mode.
Expr likeliest_value(const Belief& belief);

}  // namespace bmod
