// Rows of known numbers that share one scale, and their sufficient statistics.
#pragma once

#include <array>

#include "lang/graph/expr.hpp"

namespace bmod::conjugate {

// The columns stand for the block's unknowns, then for other unknowns, and last for the constant 1.
struct Equations {
  struct Entry {
    std::uint32_t column;
    double value;
  };
  Index starts{0};
  std::vector<Entry> entries;

  std::size_t rows() const { return starts.size() - 1; }
  std::span<const Entry> row(std::size_t i) const { return {entries.data() + starts[i], starts[i + 1] - starts[i]}; }
  void add(std::uint32_t column, double value) {
    if (value != 0) entries.push_back({column, value});
  }
  void end_row() {
    if (entries.size() > starts.back()) starts.push_back(entries.size());
  }
};

// Fewer rows with the same sum of squares, by sparse QR: at most one for each column, so a group's rows become its
// mean. Unlike XᵀX this keeps its digits when columns are badly scaled or far from 0. Nothing if it would not pay.
std::optional<Equations> compressed(const Equations& equations);

// A change of the block's m unknowns, x = basis · u, after which no row of either set holds more than one of them:
// the generalised singular value decomposition. The sets are rewritten in u. `sizes` are their typical scales.
// Nothing if together they leave some direction free.
struct Basis {
  Expr matrix;
  double log_determinant = 0;
};
std::optional<Basis> decouple(Equations& first, Equations& second, std::array<double, 2> sizes, std::size_t m);

// The same for long sparse sets, by their Gram matrices. Only the `inner` of the m unknowns are changed, so each row
// may keep the others. Nothing if the sets are too nearly singular for that.
std::optional<Basis> decouple_sparse(std::array<Equations*, 2> sets, const Index& inner, std::size_t m);

// R⁻¹ for the R of a (rows x m) matrix, which makes its columns orthonormal. Nothing if a column is so nearly a
// combination of others that less than `least_share` of its length is left.
std::optional<Basis> whitening(const Expr& matrix, std::size_t m, double least_share);

}  // namespace bmod::conjugate
