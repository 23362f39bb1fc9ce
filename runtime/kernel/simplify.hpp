// Algebra that makes a graph cheaper to evaluate. Values change only by rounding, and by where overflow comes.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod::kernel {

std::vector<Expr> simplify(std::span<const Expr> roots);

// The value, and the gradient of its simplified form.
std::vector<Expr> simplify_with_gradient(const Expr& e, const Expr& unknown);

}  // namespace bmod::kernel
