// What each kind of node means on known arguments.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

// The constant that a node of known arguments comes to. Their errors carry over as a first-order bound.
Expr fold(const Node& node);

}  // namespace bmod
