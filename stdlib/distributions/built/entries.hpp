// One entry of a vector or a sequence at a time, for leaving it out. Each takes a distribution of one member.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

// A member for each entry of x: its distribution given all the others. Nothing if the entries constrain one another.
std::optional<Dist> entries_given_others(const Dist& dist, const Expr& x);

// Where that gives something: the distribution and the value of the other entries.
std::pair<Dist, Expr> without_entry(const Dist& dist, const Expr& x, std::size_t entry);

// The entries of x that are not missing. An entry of a sequence is a step, and is missing if any of its numbers is.
Index seen_entries(const Dist& dist, const Expr& x);
Expr seen_values(const Dist& dist, const Expr& x);

// In these, steps of x may be missing.
Dist steps_given_others(const Dist& hmm, const Expr& x);
std::vector<std::size_t> draw_states(const Dist& hmm, const Expr& x, Rng& rng);
Dist gaps_given_steps(const Dist& hmm, const Expr& x);  // one member, which is all the missing steps

}  // namespace bmod
