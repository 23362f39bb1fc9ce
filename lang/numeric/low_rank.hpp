// The log density of MvNormal(0, signal + diag(noise)), where the signal's columns are computed on demand.
#pragma once

#include <functional>
#include <optional>
#include <span>

namespace bmod {

struct NoisySignal {
  std::span<const double> diagonal, noise;                     // of the signal, and what is added to that
  std::function<std::span<const double>(std::size_t)> column;  // valid until the next call
};

// From the r columns that a pivoted Cholesky factor needs, in O(n r^2). Nothing if r would pass n / 4.
std::optional<double> low_rank_log_density(const NoisySignal& covariance, std::span<const double> x);
double full_rank_log_density(const NoisySignal& covariance, std::span<const double> x);  // NaN unless positive definite

}  // namespace bmod
