// Where a prior puts each element's free coordinate, and how widely, as functions of its parameters.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod::mcmc {

struct Spread {
  Expr location, scale;
  // The distribution of (coordinate - location) / scale, where that is exact. Otherwise the two are only near the
  // coordinate's mean and sd, which is enough: any change of variables keeps the posterior.
  std::optional<Dist> standard;
};

// Nothing for a family that has no row in the table.
std::optional<Spread> spread_of(const Dist& prior);

}  // namespace bmod::mcmc
