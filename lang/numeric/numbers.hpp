// What all numerical code shares.
#pragma once

#include <cstddef>
#include <limits>

namespace bmod {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// Matrices are stored row by row. A flag says that the argument is stored as the transpose of what is used.
struct Dimensions {
  std::size_t rows = 0, inner = 0, columns = 0;
  bool transpose_left = false, transpose_right = false;
};

}  // namespace bmod
