#include "lang/graph/cholesky_adjoint.hpp"

#include <algorithm>

namespace bmod {

// The factor's adjoint is the lower triangle of G L for one symmetric G, which is found from its last column back.
// See Murray (2016), "Differentiation of the Cholesky decomposition".
void CholeskyAdjoint::evaluate(std::span<const std::span<const double>> args, std::span<double> result) const {
  const std::span<const double> factor = args[0], adjoint = args[1];
  const std::size_t n = order_;
  for (std::size_t j = n; j-- > 0;) {
    for (std::size_t i = n; i-- > j;) {
      double rest = adjoint[i * n + j];
      for (std::size_t k = j + 1; k < n; ++k) rest -= result[std::max(i, k) * n + std::min(i, k)] * factor[k * n + j];
      result[i * n + j] = rest / factor[j * n + j];
    }
  }
  for (std::size_t j = 0; j < n; ++j) result[j * n + j] /= 2;
}

}  // namespace bmod
