// Sparse matrices whose pattern is known and whose values are on the graph.
#pragma once

#include <functional>

#include "lang/graph/expr.hpp"

namespace bmod {

// Row i holds the entries from starts[i] up to starts[i + 1], in increasing order of column.
struct Sparse {
  Index starts{0}, columns;
  Expr values = Expr(std::vector<double>());

  static Sparse zero(std::size_t rows) { return {.starts = Index(rows + 1)}; }

  std::size_t rows() const { return starts.size() - 1; }
  std::size_t entries() const { return columns.size(); }
  std::span<const std::uint32_t> row(std::size_t i) const {
    return {columns.data() + starts[i], starts[i + 1] - starts[i]};
  }
  Index row_index() const;  // the row of each entry
};

// A weighted sum of rows: each share names a row, and the position of its weight.
struct Share {
  std::size_t row, weight;
};
using Mixture = std::vector<Share>;

// A matrix whose row i is the mixture that `fill(i, mixture)` lists, or nothing if that takes over `room` products.
// Entries that are known to be 0 are left out.
std::optional<Sparse> mix_rows(const Sparse& matrix, std::size_t rows, const Expr& weights, std::size_t room,
                               const std::function<void(std::size_t, Mixture&)>& fill);

std::optional<Sparse> take_rows(const Sparse& matrix, const Index& rows, std::size_t room);
Sparse add_rows(const Sparse& matrix, const Index& targets, std::size_t rows);  // row i is added to row targets[i]
Sparse stack(std::span<const Sparse* const> pieces);
Sparse add(std::span<const Sparse* const> terms);
Sparse transposed(const Sparse& matrix, std::size_t columns);

Expr operator*(const Sparse& matrix, const Expr& vector);

}  // namespace bmod
