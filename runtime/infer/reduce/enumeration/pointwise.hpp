// A mean over counts whose tails end in different places for different values of the other unknowns, such as a
// future Poisson count. No one table suits them all, so at each point the narrowest that does is used.
#pragma once

#include "runtime/infer/reduce/enumeration/network.hpp"

namespace bmod::enumeration {

// The means of `network.wanted`. They have no gradient, and are NaN where the tail is too long to sum.
Claim<std::vector<Expr>> means_point_by_point(const Network& network);

}  // namespace bmod::enumeration
