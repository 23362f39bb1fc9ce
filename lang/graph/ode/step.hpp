// One step of a differential equation's solution, as a graph.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

// state' = derivative, which mentions no unknown but the three placeholders.
struct OdeSystem {
  Expr time, state, parameters, derivative;
  std::vector<double> times;
  double start, relative_tolerance;
  std::optional<double> absolute_tolerance;
  double least_error;  // of a state that starts at 1, where there is no such tolerance
};

// The arguments by which the state's derivatives are carried along with it.
struct Sensitivities {
  bool initial = false, parameters = false;

  std::size_t count(const OdeSystem& system) const;
};

// What is carried is the state, and then for each of its elements a row of sensitivities.
// Inputs: the time, the step's length, the parameters, the error that each element of the state may have however small
// it is, what is carried and its slope.
// Outputs: whether the step is accepted, a factor for the next length, and what is carried and its slope after the
// step.
struct OdeStep {
  std::vector<Expr> inputs, outputs;
};

// What the methods share: a step's inputs, the slope of what is carried, and the judging of the result.
struct OdeFrame {
  OdeFrame(const OdeSystem& solved, Sensitivities sensitivities);

  Expr at(const Expr& e, const Expr& when, const Expr& carried) const;  // e is in terms of the system and `rows`
  // `error` is the state's, and shrinks as the length to the power `order`.
  OdeStep step_to(Expr after, Expr last_slope, const Expr& error, double order) const;

  const OdeSystem& system;
  Sensitivities wanted;
  std::size_t n, columns;
  Expr time, length, floors, before, first_slope;
  Expr rows;   // stands for the sensitivities
  Expr slope;  // of what is carried
};

// A row of derivatives by `unknown` for each element of e.
Expr jacobian(const Expr& e, const Expr& unknown);

Expr weighted_stages(std::span<const double> weights, std::span<const Expr> stages);

OdeStep dormand_prince_step(const OdeFrame& frame);
OdeStep rosenbrock_step(const OdeFrame& frame);  // for stiff systems; its length must not be 0

}  // namespace bmod
