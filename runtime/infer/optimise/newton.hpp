// Newton's method, with Hessians by differences of the gradient.
#pragma once

#include "runtime/infer/optimise/climb.hpp"
#include "runtime/infer/optimise/modes.hpp"

namespace bmod {

// Never ends lower than it starts, but for rounding. It has converged if the gradient vanishes and the Hessian is
// negative definite and repeatable, which rules out ridges, kinks and slopes that only level off.
Mode newton(const Surface& surface, const Summit& start, std::size_t most_steps);

// Sets the factor by differences over a standard deviation, which see through kinks. It stays empty on a ridge.
void fit_broad_shape(const Surface& surface, Mode& mode);

// The Newton step from a mode that has converged: what is left of its error.
std::vector<double> newton_step(const Surface& surface, const Mode& mode);

}  // namespace bmod
