// A distribution over a part's free coordinates and discrete unknowns that can always be drawn from.
#pragma once

#include "runtime/infer/unconstrained.hpp"

namespace bmod {

// The priors, with a heavy-tailed stand-in on the free coordinates for each that is not normalised.
class PriorDraws {
 public:
  PriorDraws(const Part& part, const Unconstrained& space);

  // A row for each draw: the free coordinates, and then the discrete unknowns in the part's order.
  std::vector<double> draw(std::size_t count, Rng& rng) const;

  // Normalised, in terms of the free coordinates and the discrete unknowns.
  Expr log_density() const;

 private:
  const Part& part_;
  const Unconstrained& space_;
  std::vector<Unknown> drawn_;
  Expr row_;
};

}  // namespace bmod
