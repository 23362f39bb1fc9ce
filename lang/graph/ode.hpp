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

// A search for starting points meets wild parameters that make a system stiff, and can do without them. While one of
// these lives, this thread's solves fail after a few hundred steps.
class OdeImpatience {
 public:
  OdeImpatience() { ++living; }
  OdeImpatience(const OdeImpatience&) = delete;
  OdeImpatience& operator=(const OdeImpatience&) = delete;
  ~OdeImpatience() { --living; }

  static inline thread_local int living = 0;
};

}  // namespace bmod
