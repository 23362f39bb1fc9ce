// Every method reads a density that cannot be computed as 0. That is right for a parameter out of range, but not where
// a solver gave up or a number underflowed. If such a region borders on the posterior's mass, part of the mass is lost.
#pragma once

#include <functional>

#include "runtime/infer/part.hpp"

namespace bmod {

// `draws` of the part's unknowns are asked for only if its likelihood has something that can fail.
std::optional<Diagnostic> doubt_about_lost_mass(const Part& part,
                                                const std::function<Points(std::size_t count)>& draws);

Diagnostic solve_given_up(const Part& part);

// Beyond 2^53 a double has lost the last digits of a count, on which a remainder or a tie rests.
std::optional<Diagnostic> doubt_about_huge_counts(const Expr& e, const Points& points);

}  // namespace bmod
