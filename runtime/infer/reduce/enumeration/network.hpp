// Discrete unknowns with the densities that mention them: choosing the values to sum over, and summing.
#pragma once

#include "runtime/infer/part.hpp"
#include "runtime/infer/reduce/enumeration/elimination.hpp"

namespace bmod::enumeration {

struct Network {
  std::vector<Unknown> unknowns;    // parents first
  std::vector<Expr> log_densities;  // all but their priors
  std::vector<Expr> wanted;         // expressions whose means are asked for
  Op op = Op::logaddexp;            // or max, for a mode
  std::size_t most_sites = TableRules().most_sites;
  int doublings = 0;  // of the windows, where only the priors can say how far the counts go
};

struct Solution {
  Elimination elimination;
  std::vector<Expr> means;  // of what was wanted
  Expr edge_chance;         // that a count is near a cut which only its prior has settled; otherwise empty
};

bool is_discrete(const Unknown& unknown);

// An unbounded count is cut off where its tail is negligible.
Claim<Solution> solve(const Network& network);

// Cuts each count off at a first guess, doubled so many times. After the means that are wanted come the chances that
// a count is near a cut.
Claim<Solution> solve_truncated(const Network& network, int doublings);

}  // namespace bmod::enumeration
