// Events that only keep single unknowns between known numbers, however they are spelt: `2 * z < 3`, `(z > 0) == y`,
// `round(z) == y`, `abs(z - y) < 0.5`.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

struct Interval {
  double low = -infinity, high = infinity;
};

struct BoxSide {
  Key unknown;
  std::vector<Interval> intervals;  // one for each element
};

// Where every element of the event is true, if the unknowns are continuous. An unknown may have several sides.
std::optional<std::vector<BoxSide>> box_of(const Expr& event);

}  // namespace bmod
