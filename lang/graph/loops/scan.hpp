// A recurrence, as nodes whose number does not grow with its steps.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

struct Recurrence {
  // `before` is a placeholder, and `after` is in terms of the placeholders and of any other unknowns. All three have
  // one size. A lag of two is a state whose `after` is another's `before`.
  struct State {
    Expr before, initial, after;
  };
  struct Input {
    Expr placeholder, rows;  // its value in each step, end to end
  };
  std::size_t steps;
  std::vector<State> states;
  std::vector<Input> inputs;
};

// For each state, its value after every step, end to end.
std::vector<Expr> scan(const Recurrence& recurrence);

}  // namespace bmod
