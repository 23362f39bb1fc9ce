// A function that runs on numbers, as one with a `while` or a filter does, shows no switching times on the graph. They
// are found by reading the derivative at many times.
#pragma once

#include "lang/graph/fold.hpp"
#include "lang/graph/ode/step.hpp"

namespace bmod {

class HiddenStops {
 public:
  static bool may_be_in(const OdeSystem& system);
  explicit HiddenStops(const OdeSystem& system);

  // Where the derivative jumps or peaks, in order.
  std::vector<double> find(std::span<const double> parameters, std::span<const double> state);

 private:
  using Slope = std::vector<double>;
  Slope slope_at(double time);
  double time_of(std::size_t look) const;
  std::optional<double> stop_in(std::size_t cell, std::span<const Slope, 4> around);
  std::vector<double> stops_in_known_cells();
  bool widen_scanned(std::span<const double> parameters);  // false if they lie within it

  const OdeSystem& system_;
  Folder folder_;
  std::optional<std::vector<std::size_t>> cells_;  // in which the last scan found a stop
  std::vector<Range> scanned_;                     // of each parameter
  bool do_stops_move_ = false;
};

}  // namespace bmod
