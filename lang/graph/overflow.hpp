// As people write them, e^x / (1 + e^x) and log(1 + e^x) overflow where their values are ordinary numbers. A density
// would then be undefined there, and lose that mass.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

// As `map`, but a product of exponentials, a division by a sum of them and the log of such a sum take a form that
// overflows only with its value. And (e^x - 1) / x, log(1 + x) / x and (1 + x)^(1 / x) keep their digits for a small x.
// A comparison is made before its sides round to a limit.
Expr map_without_overflow(Op op, std::vector<Expr> args);

}  // namespace bmod
