// Faults of a finished fit that its own diagnostics cannot show: rounding, and mass that no draw can reach.
#pragma once

#include "runtime/plan/fit.hpp"

namespace bmod {

// Gives the fit the first such doubt, if there is one.
void audit(Fit& fit, Key seed);

// About how many sds the steps of its `ode` solves have moved the posterior.
double shift_by_solves(const Fit& fit, Key seed);

}  // namespace bmod
