// The share that a kernel adds to its diagonal where it may be singular to rounding: about 1e-10.
#pragma once

#include <cmath>

#include "lang/graph/math.hpp"

namespace bmod {

constexpr double kernel_nugget = 0x1p-33;

// Whether a known matrix is positive definite when it has lost this share of its diagonal.
inline bool is_definite_by(const Expr& covariance, std::size_t n, double share) {
  return !std::isnan(cholesky(covariance - diagonal_matrix(share * diagonal(covariance, n)), n).value());
}

}  // namespace bmod
