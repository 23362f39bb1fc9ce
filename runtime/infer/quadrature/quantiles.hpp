// Quantiles of a function of the coordinates, by solving for its cdf.
#pragma once

#include "runtime/infer/quadrature/rules.hpp"

namespace bmod::quadrature {

// For each element of e, its quantile at each level in turn, with errors. `nodes` give the first guesses.
Expr quantiles_of(const Expr& e, std::span<const double> levels, Space& space, Rules& rules,
                  const WeightedPoints& nodes);

}  // namespace bmod::quadrature
