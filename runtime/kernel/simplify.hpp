// Algebra that makes a graph cheaper to evaluate. Values change only by rounding, and by where overflow comes.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod::kernel {

// A Program does this itself. Do it also before differentiating, so that the gradient is that of the cheaper form.
std::vector<Expr> simplify(std::span<const Expr> roots);

}  // namespace bmod::kernel
