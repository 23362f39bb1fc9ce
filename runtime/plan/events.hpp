// Observed events that say something simpler: the value of a continuous unknown, or a bound on one.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// Whether the event gives a continuous unknown a value. Any other equality of continuous things is an error.
bool gives_a_value(const Model& model, const Expr& event);

// Comparisons that the ranges of their sides rule out become false, so that no draws are spent looking for them.
Expr without_impossible_events(const Expr& e);

// Turns `x == 1.5` into an observation of x, which is then defined as that value.
Reduction absorb_values(const Part& part);

// The same for a discrete unknown whose prior rests on a continuous one: `k ~ Binomial(n, p)`, and then `k == 7`.
Reduction absorb_counts(const Part& part);

// The cells of a vector of counts that were given no value need no fit if nothing reads them.
Reduction set_unread_counts_aside(const Part& part);

// Both, whatever a discrete unknown rests on: for the questions that tell the likelihood from the priors.
Reduction absorb_all_values(const Part& part);

// Whether only events tell of the unknown, whose prior rests on others. It is then data, seen in part.
bool is_seen_through_events(const Part& part, const Unknown& unknown);

// Replaces such an unknown, if its events only put it in an interval, by the chance of that.
Part with_window_summed(Part part, const Unknown& unknown);

// The same for arrays of counts without an upper bound, which are then truncated given the rest.
Reduction absorb_windows_of_counts(const Part& part);

// Turns `x < 2`, and any other box, into a narrower prior, with a factor that keeps the evidence as it was.
Part absorb_bounds(const Part& part);

// The same where data bound an unknown, as they do the minimum of a Pareto or the end of a Uniform. The density then
// has no wall.
Part absorb_bounds_of_data(const Part& part);

// A simulator has no density, so an observation of it becomes an unknown, and the event that it equals the data.
Part match_simulators(const Part& part);

}  // namespace bmod
