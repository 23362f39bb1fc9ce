// Many points under a smooth kernel have a covariance of low rank, but for its diagonal. The density then needs only a
// few of its columns.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

// The log density of one MvNormal by its `cov`, if that is such a kernel in a few unknowns. Otherwise an empty Expr.
Expr smooth_kernel_density(const Dist& dist, const Expr& x);

}  // namespace bmod
