// The outline of where a function of two variables exceeds a level.
#pragma once

#include "runtime/plot/figure.hpp"

namespace bmod {

struct HeightGrid {
  std::vector<double> x, y;
  std::vector<double> heights;  // a row for each x
};

// Closed outlines, as a region. Where one meets the edge of the grid it follows that edge.
Mark region_above(const HeightGrid& grid, double level);

}  // namespace bmod
