#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "lang/numeric/numbers.hpp"

namespace bmod {

// The least and the greatest, with NaN left out. Four at a time, so that each comparison need not wait for the last.
inline std::pair<double, double> bounds_of(std::span<const double> values) {
  double low = infinity, high = -infinity;
  std::size_t i = 0;
  for (; i + 4 <= values.size(); i += 4) {
    const double a = values[i], b = values[i + 1], c = values[i + 2], d = values[i + 3];
    low = std::min(low, std::min(std::min(std::min(std::min(infinity, a), b), c), d));
    high = std::max(high, std::max(std::max(std::max(std::max(-infinity, a), b), c), d));
  }
  for (; i < values.size(); ++i) low = std::min(low, values[i]), high = std::max(high, values[i]);
  return {low, high};
}

}  // namespace bmod
