// A direction lies on a circle, which its range cuts open. Sums and ranks mean little where the mass spans the cut.
#pragma once

#include "runtime/query/posterior/posterior.hpp"

namespace bmod {

// Doubts the answer if an element of e is such a direction.
void doubt_cut_directions(const Posterior& posterior, const Expr& e);

}  // namespace bmod
