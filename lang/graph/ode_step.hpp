// One step of the Dormand-Prince 5(4) method, as a graph.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

// state' = derivative, which mentions no unknown but the three placeholders.
struct OdeSystem {
  Expr time, state, parameters, derivative;
  std::vector<double> times;
  double start, relative_tolerance, absolute_tolerance;
};

// The arguments by which the state's derivatives are carried along with it.
struct Sensitivities {
  bool initial = false, parameters = false;

  std::size_t count(const OdeSystem& system) const;
};

// What is carried is the state, and then for each of its elements a row of sensitivities.
// Inputs: the time, the step's length, the parameters, what is carried and its slope.
// Outputs: whether the step is accepted, a factor for the next length, and what is carried and its slope after the
// step.
struct OdeStep {
  OdeStep(const OdeSystem& system, Sensitivities sensitivities);

  std::vector<Expr> inputs, outputs;
};

}  // namespace bmod
