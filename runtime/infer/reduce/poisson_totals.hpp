// A total of Poisson counts is a Poisson count, which they share as a Multinomial does.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// Removes arrays of counts that are seen only through `sum(k) == n` or `a + b == y`.
Reduction observe_poisson_totals(const Part& part);

}  // namespace bmod
