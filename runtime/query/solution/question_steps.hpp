// The step to a query that asks no question.
#pragma once

#include "runtime/query/solution/steps.hpp"

namespace bmod::solution {

// `value` is shown as its distribution, if it depends on unknowns.
void note_distribution(Inference& inference, const Value& value, const Span& place);

}  // namespace bmod::solution
