// Sorting draws, and replacing them by the normal scores of their ranks.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace bmod {

struct Ranked {
  double value;
  std::uint32_t position;  // before sorting
};

// In increasing order. No value is NaN.
std::vector<Ranked> sorted_with_positions(std::span<const double> values);

// The distances from the median, in increasing order.
std::vector<Ranked> distances_from_median(std::span<const Ranked> sorted);

// By position. Equal values share the score of their mean rank.
std::vector<double> normal_scores(std::span<const Ranked> sorted);

}  // namespace bmod
