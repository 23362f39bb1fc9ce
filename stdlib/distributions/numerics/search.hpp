// Quantiles, moments and modes of a scalar distribution that has no formula for them. Each gives an empty Expr
// unless everything is known.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

// The least x with cdf(x) >= q.
Expr search_quantile(const Dist& dist, const Expr& q);
Expr search_mode(const Dist& dist);
Expr integrate_mean(const Dist& dist);
Expr integrate_variance(const Dist& dist);

}  // namespace bmod
