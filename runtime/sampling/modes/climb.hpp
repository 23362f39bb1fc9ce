// Quasi-Newton ascent from many starts at once, one to a lane.
#pragma once

#include "runtime/sampling/modes/surface.hpp"

namespace bmod {

struct Summit {
  std::vector<double> point;
  double height = -infinity;
  std::vector<double> scales;  // roughly how far each coordinate moves for the height to fall by a half
  bool is_level = false;       // the gradient vanishes here
};

struct ClimbOptions {
  std::size_t evaluations = 1000;  // of each climb
  double tolerance = 1e-7;         // a climb ends when a step promises less height than this
  std::vector<double> scales;      // if known
  bool remembers_all = false;      // full BFGS, which also finds its way along kinks
};

// The end of the climb from each start, in their order.
std::vector<Summit> climb(const Surface& surface, std::span<const double> starts, const ClimbOptions& options);

}  // namespace bmod
