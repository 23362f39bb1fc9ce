// Every method reads a density that cannot be computed as 0. That is right for a parameter out of range, but not where
// a solver gave up or a number underflowed. If such a region borders on the posterior's mass, part of the mass is lost.
#pragma once

#include <functional>

#include "runtime/infer/part.hpp"

namespace bmod {

// Equally weighted `draws` of the part's unknowns are asked for only if its likelihood has something that can fail.
std::optional<Diagnostic> doubt_about_lost_mass(const Part& part,
                                                const std::function<Points(std::size_t count)>& draws);

Diagnostic solve_given_up(const Part& part);

// Whether a solve is given up right beside this value of each unknown, so that a maximum there may be only a cliff.
bool borders_on_failed_solve(const Part& part, std::span<const Expr> values);

// The event that a solve is given up whose NaN a comparison in e would turn into a plain "false". Empty if there is
// none.
Expr hidden_failure_in(const Expr& e);

}  // namespace bmod
