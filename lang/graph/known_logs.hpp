// A known density or tail chance that underflows, or rounds to 1, keeps its logs beside it. They follow it through
// arithmetic, so that the log of a mixture or a difference of such numbers is still right.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

// What a node of known arguments comes to, given its plain value.
Expr with_known_logs(const Node& node, const Expr& folded);

}  // namespace bmod
