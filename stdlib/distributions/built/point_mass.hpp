// The distribution of a number.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

Dist make_point_mass(const Expr& value);  // a member for each of its elements

}  // namespace bmod
