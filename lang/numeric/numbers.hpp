// What all numerical code shares.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace bmod {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double largest_count = 0x1p53;  // beyond it a double skips whole numbers

inline bool is_whole(double x) {
  return std::abs(x) <= largest_count && x == static_cast<double>(static_cast<std::int64_t>(x));
}

// Matrices are stored row by row. A flag says that the argument is stored as the transpose of what is used.
struct Dimensions {
  std::size_t rows = 0, inner = 0, columns = 0;
  bool transpose_left = false, transpose_right = false;

  // Where the two factors of term k in cell (i, j) of the product are stored.
  std::size_t left_at(std::size_t i, std::size_t k) const { return transpose_left ? k * rows + i : i * inner + k; }
  std::size_t right_at(std::size_t k, std::size_t j) const { return transpose_right ? j * inner + k : k * columns + j; }
};

}  // namespace bmod
