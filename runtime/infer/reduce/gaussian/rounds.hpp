// One round of sparse elimination in a weighted least-squares problem. It works on the rows and not on XᵀWX, so
// nothing cancels as a group's scale nears 0.
#pragma once

#include "lang/graph/sparse.hpp"

namespace bmod::conjugate {

// The sum of squares at x is Σ weights[classes[i]] · (matrix · x + offsets)[i]².
struct Rows {
  Sparse matrix;
  Expr offsets, weights;
  Index classes;

  Expr weights_of(Index rows) const;
};

// Columns that share no row, and that bring few others with them; or none, if the matrix is best taken as dense.
Index choose_pivots(const Index& starts, const Index& columns, const std::vector<bool>& is_left);

// The rows that hold a pivot, and the matrix without the pivots.
struct Split {
  Index rows, groups;            // for each such row: its number, and which pivot it holds
  Expr leads;                    // the pivot's coefficient there
  std::vector<Mixture> members;  // for each pivot: its rows, each with its place in the lists above
  Sparse others;
};
Split split_off(const Sparse& matrix, const Index& pivots, std::size_t width);

// pivots = −(slopes · x + offsets) + noise / sqrt(precisions), where x holds only columns that go later.
struct Round {
  Index pivots;
  Sparse slopes;
  Expr offsets, precisions;
};

// These give nothing past `room` entries.
std::optional<Round> regress(const Rows& rows, const Split& split, const Index& pivots, std::size_t room);
std::optional<Rows> remainder(const Rows& rows, const Split& split, const Round& round, std::size_t room);

}  // namespace bmod::conjugate
