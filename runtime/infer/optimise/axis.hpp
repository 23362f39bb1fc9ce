// Searches along one coordinate, by heights alone.
#pragma once

#include "runtime/infer/optimise/climb.hpp"

namespace bmod {

// The line through a summit along one coordinate. Its searches move the summit.
class AxisSearch {
 public:
  AxisSearch(const Surface& surface, Summit& summit, std::size_t coordinate)
      : surface_(surface), summit_(summit), i_(coordinate) {}

  // Looks at distances of every size. Sets the coordinate's scale, and moves to the best place seen.
  void survey();
  // Narrows down the maximum to the last digit.
  void refine();
  // Whether the height falls away at once, at a kink, a jump or a wall, and not as from a smooth top.
  bool is_corner() const;

  enum class End : std::uint8_t { lower, highest, unbounded };
  // Compares the summit with the end of the axis on one side (-1 or 1), where the unknown meets a bound. If the height
  // rises all the way there, the summit moves to where nothing but rounding separates it from the bound.
  End try_end(double side);

 private:
  double position() const { return summit_.point[i_]; }
  std::vector<double> heights_at(std::span<const double> positions) const;
  bool move_to_best(std::span<const double> positions, std::span<const double> heights, double least_gain);

  const Surface& surface_;
  Summit& summit_;
  std::size_t i_;
};

}  // namespace bmod
