// What the form of an expression proves about its curvature, by the rules of disciplined convex programming.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

// Of every element, in all the unknowns together. False where the rules cannot tell.
bool is_concave(const Expr& e);

bool has_kinks(const Expr& e);  // its slope may jump

}  // namespace bmod
