// What a mean gets from branches within simulators that few draws take, or none.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

class SimulatorProbes {
 public:
  // The points are draws of the part's unknowns. It does nothing unless some of those come from simulators.
  SimulatorProbes(const Part& part, const Points& points, const Expr& f, Key seed);

  // About how much of the mean of an element of f comes from values outside the range of these draws of it.
  double share_beyond(std::size_t element, std::span<const double> draws) const;

 private:
  std::size_t width_;
  std::vector<double> values_, masses_;  // of f, a row for each mass
};

}  // namespace bmod
