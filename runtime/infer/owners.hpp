// Which one element of an unknown each element of an expression depends on.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

// For each element of `e`, the element of `unknown` that it may use, or unknown.size() if it uses none.
// Nothing if some element may use two.
std::optional<Index> owners(const Expr& e, const Expr& unknown);

}  // namespace bmod
