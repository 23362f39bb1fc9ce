// Under a few effects that all rows may share, the trunk, the others often fall into many small branches that share no
// row. A move can then be taken or turned down in each branch by itself, however many there are.
#pragma once

#include "runtime/infer/sample/latent/algebra/cells.hpp"
#include "runtime/infer/sample/latent/structure/structure.hpp"

namespace bmod::latent {

struct Branches {
  // Nothing unless the factor's elimination tree has that shape.
  static std::optional<Branches> of(const Structure& structure, const Triangle& triangle);

  Index trunk;              // columns
  std::vector<Tier> tiers;  // the leaves, and then the rest of each branch if there is more
  // For each effect, the log density of the rows in which it is the lowest in the tree.
  Expr shares;
  Expr of_trunk;  // the log density of terms that only the trunk is in, which `shares` leaves out
};

}  // namespace bmod::latent
