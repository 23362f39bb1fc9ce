// The log of a Gamma(shape, rate=1) and the log odds of a Beta. Under a tiny shape these are ordinary numbers where
// the plain ones round to 0 or 1. No script names them.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

Dist make_log_gamma(const Expr& shape, std::size_t count);
Dist make_logit_beta(const Expr& alpha, const Expr& beta, std::size_t count);

}  // namespace bmod
