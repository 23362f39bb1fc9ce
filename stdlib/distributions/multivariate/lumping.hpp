// A vector of counts of which only some cells are seen. The other cells, lumped into one, leave the family as it was.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

struct CountsInPart {
  Expr log_mass;             // of the cells that are seen
  Expr left;                 // the total of the others
  std::optional<Dist> gaps;  // how that is shared among them, if there are several
};

// `member` is one vector of counts, whose cells `seen` hold `values`.
CountsInPart counts_in_part(const Dist& member, const Index& seen, const Expr& values, const Index& gaps);

}  // namespace bmod
