// What each kind of node means on known arguments.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

// The constant that a node of known arguments comes to. Their errors carry over as a first-order bound.
Expr fold(const Node& node);

// What a node comes to when its arguments have these values.
std::vector<double> fold_values(const Node& node, std::span<const std::span<const double>> args);

}  // namespace bmod
