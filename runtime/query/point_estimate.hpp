// `map` and `mle`.
#pragma once

#include "runtime/infer/optimise/modes.hpp"
#include "runtime/query/inference.hpp"

namespace bmod {

// e at the maximum of the density as it was declared, with the unknowns in `integrated` integrated out first, and
// any that are `fixed` held at those values.
Expr point_estimate(Inference& inference, const Expr& e, Maximise what, std::span<const Expr> integrated = {},
                    const Substitution& fixed = {});

}  // namespace bmod
