// Laying distributions end to end.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

// The same members in the same order, with each run of one family as one Dist.
std::vector<Dist> joined(std::span<const Dist> dists);

}  // namespace bmod
