// The families that can be written in terms of a standard score, as centring.hpp describes.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod::mcmc {

struct Guide {
  Expr precision, pull;  // one for each element
};

struct Scored {
  Expr element;      // what the guide speaks of: the free coordinate that the score replaces
  Expr log_density;  // of the score
  Expr moved;        // the score that gives the same value under the next guide
};

// True if its spread is unknown, or if it is a Normal vector too long for a metric to learn its correlations.
bool needs_score(const Dist& prior);

Scored score(const Dist& prior, const Expr& node, const Guide& guide, const Guide& next);

}  // namespace bmod::mcmc
