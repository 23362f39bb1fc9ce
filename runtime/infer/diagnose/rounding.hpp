// Answers that rest on digits which a double does not hold.
#pragma once

#include <functional>

#include "runtime/infer/part.hpp"

namespace bmod {

// About how far rounding moves the factors that take the log of a difference of chances. Empty if there are none.
Expr rounding_of_chances_in(const Part& part);

// A formula such as (1 - e^x) / x has no digits left where x is tiny. The density there is noise, and beyond that it is
// plainly wrong. `draws` are asked for only if the likelihood has a formula that can cancel.
std::optional<Diagnostic> doubt_about_cancelling_terms(const Part& part,
                                                       const std::function<Points(std::size_t count)>& draws);

// With a calendar year in a * e^(r * year), the exponential is far from 1 in every row, and `a` offsets it. Gives the
// size of the largest such exponent, or 0.
Expr offset_exponent_in(const Expr& e);
constexpr double largest_safe_exponent = 680;
Diagnostic offset_too_far(const Part& part);
std::optional<Diagnostic> doubt_about_offset_exponentials(const Part& part,
                                                          const std::function<Points(std::size_t count)>& draws);

// A state of an `ode` that comes to rest at a level ends a little to one side of it, in closer solves too. This is
// whether any comparison in e, or any log of a difference, turns on less than a solve's error; or nothing if none can.
Expr is_within_error_of_solves(const Expr& e);

// Two continuous quantities never tie, unless both have rounded to the end of their range. Nor is an answer about
// one infinite. `part` holds e's unknowns.
std::optional<Diagnostic> doubt_about_rounded_ties(const std::function<Part()>& part, const Expr& e,
                                                   const Points& points, bool is_infinite);

// Beyond 2^53 a double has lost the last digits of a count, on which a remainder or a near tie rests.
std::optional<Diagnostic> doubt_about_huge_counts(const Expr& e, const Points& points);

}  // namespace bmod
