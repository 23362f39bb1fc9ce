// Reweighting cannot reach what one observation alone rules out: a value of a discrete unknown, or the far side of a
// bound.
#pragma once

#include "runtime/query/posterior/posterior.hpp"

namespace bmod {

// The log density of each member of an observation of the part, with its label summed out, given the other rows that
// see it.
Expr log_densities_without_labels(const Part& part, const Term& observed);

// The same, with an effect or a count of its own integrated out too. That rests on little else, so no
// reweighting could take it back to its prior.
Expr log_densities_without_effects(const Part& part, const Term& observed, const Posterior& posterior);

// Whether such an effect can meet its row exactly as the rows' unknown spread shrinks. The row's mean density given its
// effect is then infinite.
bool can_fit_exactly(const Part& part, const Term& observed);

// For each term of the part, the members that may settle such a thing. Sorted.
std::vector<Index> decisive_members(const Part& part, const Posterior& posterior);

}  // namespace bmod
