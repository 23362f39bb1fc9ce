// The solution of an initial value problem, as a graph node.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

struct OdeProblem {
  Expr time, state;           // placeholder unknowns, of size 1 and n
  Expr derivative;            // of size n, in terms of the placeholders and of any other unknowns
  Expr initial;               // of size n
  std::vector<double> times;  // not decreasing, and none before `start`
  double start = 0, relative_tolerance = 1e-6, absolute_tolerance = 1e-6;
};

// A row of n for each time. It is NaN from where the solver fails or passes its limit of steps.
Expr solve_ode(const OdeProblem& problem);

}  // namespace bmod
