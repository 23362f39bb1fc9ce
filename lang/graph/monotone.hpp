// Far out, inv_logit(a) and inv_logit(b) round to one number though a and b differ, and exp(-a) and exp(-b) are both
// 0. So an order is read from under the functions that level off.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

// The same comparison, if both sides go through the same such functions, or one side is the limit of the other. It
// reads `a - b > 0` and `a / b > 1` as `a > b`. A number that only rounding keeps from a cap, as 0.3 in
// `1 - min(x, 0.7) > 0.3`, is that cap. Otherwise nothing.
Expr compared_before_rounding(Op comparison, const Expr& a, const Expr& b);

// Numbers that are in the order of x's elements.
Expr order_before_rounding(const Expr& x);

}  // namespace bmod
