// The least value of a function of one number, each of whose values is itself an answer with an error.
#pragma once

#include <functional>

#include "lang/graph/expr.hpp"

namespace bmod {

struct Search {
  // Gives a known expression, with errors. NaN counts as too high.
  std::function<Expr(const std::vector<double>&)> values_at;
  std::vector<double> grid;  // to start from, increasing
  double scale = 1;          // over which the function changes much
  bool may_leave_grid = false;
};

struct Minimum {
  double place = 0, error = 0;
  bool is_attained = true;
};

Minimum minimise(Search search);

}  // namespace bmod
