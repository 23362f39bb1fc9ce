// Many rows from one multivariate Normal count only by their mean and their scatter about it.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// The same density, at a cost that does not grow with the rows. It removes no unknown. Nothing if no term gains.
std::optional<Reduction> with_rows_summarised(const Part& part);

}  // namespace bmod
