// Special functions on the graph, with their derivatives.
#pragma once

#include "lang/graph/math.hpp"
#include "lang/numeric/special.hpp"

namespace bmod {

// x < seam, to choose between two forms of one smooth function. Quadrature takes a plain comparison for a break.
Expr below_seam(const Expr& x, double seam);

Expr lgamma(const Expr& x);
Expr digamma(const Expr& x);
Expr lbeta(const Expr& a, const Expr& b);
Expr lchoose(const Expr& n, const Expr& k);
Expr log_rising(const Expr& a, const Expr& n);
Expr normal_cdf(const Expr& x);
Expr log_normal_cdf(const Expr& x);
Expr normal_quantile(const Expr& p);

}  // namespace bmod
