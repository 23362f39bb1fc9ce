// The actions at which a loss jumps or bends whatever the truth is, as at a discount or at the size of a pack.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod::questions {

// `action` is a placeholder of one number in `cost`. They lie between the two ends, and only the nearest to the middle
// are given.
std::vector<double> switches_of(const Expr& cost, const Expr& action, double low, double high);

}  // namespace bmod::questions
