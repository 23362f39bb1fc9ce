// One entry of a vector or a sequence at a time, for leaving it out. Each takes a distribution of one member.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

// A member for each entry of x: its distribution given all the others. Nothing if the entries constrain one another.
std::optional<Dist> entries_given_others(const Dist& dist, const Expr& x);

// Where that gives something: the distribution and the value of the other entries.
std::pair<Dist, Expr> without_entry(const Dist& dist, const Expr& x, std::size_t entry);

Dist steps_given_others(const Dist& hmm, const Expr& x);

}  // namespace bmod
