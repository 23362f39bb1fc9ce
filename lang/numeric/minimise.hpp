// The least value of a function of one number, whose values may have errors.
#pragma once

#include <functional>
#include <vector>

namespace bmod {

struct Readings {
  std::vector<double> values;  // NaN counts as too high
  std::vector<double> errors;  // empty if there are none

  double error(std::size_t i) const { return errors.empty() ? 0 : errors[i]; }
};

struct Search {
  std::function<Readings(const std::vector<double>&)> values_at;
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
