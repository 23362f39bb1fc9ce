// Where a total of counts is observed, one of them is what the others leave, and needs no sum of its own.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// Only for a few counts, each with too many values for a short table. Long sums are convolved.
Reduction solve_total_for_count(const Part& part);

}  // namespace bmod
