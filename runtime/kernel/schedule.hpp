// The order of the steps. Those over long arrays are gathered into loops, which run a tile of rows at a time, so that
// what one step hands to the next stays in the first-level cache and is never stored whole.
#pragma once

#include "runtime/kernel/steps.hpp"

namespace bmod::kernel {

// How a step can be cut into rows.
struct Cut {
  std::size_t rows = 0;      // the most equal parts that can run one after another; 0 for a step outside loops
  bool accumulates = false;  // each row adds to the whole result, rather than giving a row of it
  bool local = false;        // a gather or scatter that keeps within each row
};

// Steps that run together: a loop, or with one row a plain sequence.
struct Phase {
  std::vector<StepId> steps;
  std::size_t rows = 1;
  bool is_loop = false;
};

struct Schedule {
  explicit Schedule(std::span<const Step> steps);

  // Whether each row of a step in a loop reads only the same row of argument k.
  bool reads_by_row(StepId id, std::size_t k) const;

  std::span<const Step> steps;
  std::vector<Cut> cuts;
  std::vector<Phase> phases;
};

}  // namespace bmod::kernel
