// A field that sums to 0 is also what flows along the edges of a spanning tree leave at each place. A place then has
// two or three coordinates, so a sparse precision keeps a sparse factor. They suit only methods that factorise it.
#pragma once

#include "lang/graph/walk.hpp"
#include "stdlib/distributions/dist.hpp"

namespace bmod {

struct Flows {
  Expr unknown;
  Substitution in_flows;
  double log_jacobian = 0;
  std::vector<Expr> fields;  // of each member, in the coordinates
};

// For an unknown that holds the coordinates of an ICAR.
std::optional<Flows> flows_of(const Dist& prior, const Expr& coordinates);

}  // namespace bmod
