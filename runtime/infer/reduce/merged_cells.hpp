// Cells of a vector of counts whose total is observed are one cell of a shorter vector, which they then share out.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// Each such event then gives one cell a value. The definitions are in terms of what is left.
Reduction merge_cells_seen_together(const Part& part);

}  // namespace bmod
