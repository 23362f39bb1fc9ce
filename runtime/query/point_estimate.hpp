// `map` and `mle`.
#pragma once

#include "runtime/infer/optimise/modes.hpp"
#include "runtime/query/inference.hpp"

namespace bmod {

// e at the maximum of the density as it was declared, with the unknowns in `integrated` integrated out first.
Expr point_estimate(Inference& inference, const Expr& e, Maximise what, std::span<const Expr> integrated = {});

}  // namespace bmod
