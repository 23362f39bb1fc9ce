// Reverse-mode differentiation, from graph to graph.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

// The gradient of sum(e) by each unknown, each of its unknown's size. Steps and comparisons count as flat, and the
// side that a select does not take adds nothing, even where it is NaN.
std::vector<Expr> gradient(const Expr& e, std::span<const Expr> unknowns);

// False if e depends on the unknowns through a custom operation that has no gradient.
bool has_gradient(const Expr& e, std::span<const Expr> unknowns);

}  // namespace bmod
