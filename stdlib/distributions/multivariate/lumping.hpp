// A vector of counts of which only some cells are seen. The other cells, lumped into one, leave the family as it was.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

struct CountsInPart {
  Expr log_mass;             // of the cells that are seen
  Expr left;                 // the total of the others
  std::optional<Dist> gaps;  // how that is shared among them, if there are several
};

// In all of these `member` is one vector of counts.

Dist with_cells_lumped(const Dist& member, const Index& kept, const Index& lumped);  // into one, which comes last
Dist among_cells(const Dist& member, const Index& cells, const Expr& total);         // how they share their total

// Its cells `seen` hold `values`.
CountsInPart counts_in_part(const Dist& member, const Index& seen, const Expr& values, const Index& gaps);

}  // namespace bmod
