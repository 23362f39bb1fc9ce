// Summing out discrete unknowns by variable elimination. The tables are graph expressions, so they may depend on
// continuous unknowns, and they fold to numbers where there are none.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// Sums out arrays of labels, one to a row, and discrete chains: what costs little more than the terms themselves.
Reduction sum_out_labels(const Part& part);

// Sums out every discrete unknown that it can within the limit on tables; an unbounded count until its tail is
// negligible. With `only`, no other unknown is removed.
Reduction enumerate(const Part& part, std::span<const Expr> only = {});

// The expectation of each element of f over these discrete unknowns (parents first, each with a normalised prior),
// in terms of whatever other unknowns f and their priors mention.
Claim<Expr> expect_by_enumeration(const Expr& f, std::span<const Unknown> discrete);

// The jointly most probable values of a part whose unknowns are all discrete, one Expr for each.
struct DiscreteMode {
  std::vector<Expr> values;
  bool is_unique = true;
};
Claim<DiscreteMode> most_probable(const Part& part);

}  // namespace bmod
