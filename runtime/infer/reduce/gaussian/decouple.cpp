// With two scales the precision is AᵀA/s² + BᵀB/t². Whitening makes AᵀA + BᵀB the identity, and the eigenvectors
// of either then diagonalise both, so that any s and t cost one pass over the unknowns.
#include <algorithm>
#include <cmath>
#include <map>

#include "lang/graph/math.hpp"
#include "lang/numeric/dense.hpp"
#include "runtime/infer/reduce/gaussian/equations.hpp"

namespace bmod::conjugate {
namespace {

constexpr double least_decoupled_share = 1e-12;

Expr times(const Expr& matrix, const Expr& square_matrix, std::size_t m) {
  return matmul(matrix, square_matrix, {.rows = matrix.size() / m, .inner = m, .columns = m});
}

Expr block_columns(const Equations& equations, std::size_t m) {
  std::vector<double> dense(equations.rows() * m);
  for (std::size_t i = 0; i < equations.rows(); ++i) {
    for (const Equations::Entry& entry : equations.row(i)) {
      if (entry.column < m) dense[i * m + entry.column] = entry.value;
    }
  }
  return Expr(std::move(dense));
}

Expr squared_lengths(const Expr& matrix, std::size_t m) {
  return sum(square(transpose(matrix, matrix.size() / m, m)), m);
}

// The same equations with `orthogonal` for the block's columns, rotated so that each row holds one of those.
Equations rotated(const Equations& equations, const Expr& orthogonal, std::size_t m) {
  // Long columns go first: the direction of one that is nearly 0 is rounding error.
  const Expr lengths = squared_lengths(orthogonal, m);
  Index columns = consecutive(m);
  std::ranges::stable_sort(columns, std::greater(), [&](std::uint32_t j) { return lengths.value(j); });
  std::map<std::uint32_t, std::size_t> others;
  for (const Equations::Entry& entry : equations.entries) {
    if (entry.column >= m) others.emplace(entry.column, 0);
  }
  for (auto& [column, place] : others) {
    place = columns.size();
    columns.push_back(column);
  }
  const std::size_t width = columns.size();
  std::vector<double> dense(equations.rows() * width);
  for (std::size_t i = 0; i < equations.rows(); ++i) {
    for (std::size_t j = 0; j < m; ++j) dense[i * width + j] = orthogonal.value(i * m + columns[j]);
    for (const Equations::Entry& entry : equations.row(i)) {
      if (entry.column >= m) dense[i * width + others[entry.column]] = entry.value;
    }
  }
  const std::vector<double> upper = dense::upper_factor(dense, width);
  Equations result;
  for (std::size_t i = 0; i * width < upper.size(); ++i) {
    if (i < m) result.add(columns[i], upper[i * width + i]);
    for (std::size_t j = m; j < width; ++j) result.add(columns[j], upper[i * width + j]);
    result.end_row();
  }
  return result;
}

}  // namespace

std::optional<Basis> whitening(const Expr& matrix, std::size_t m, double least_share) {
  if (matrix.size() < m * m) return std::nullopt;
  const Expr upper(dense::upper_factor(matrix.values(), m)), pivots = abs(diagonal(upper, m));
  if (!less(least_share * sqrt(squared_lengths(upper, m)), pivots).is_all(1)) return std::nullopt;
  return Basis{trisolve(transpose(upper, m, m), diagonal_matrix(broadcast(1.0, m)), m, true),
               -sum(log(pivots)).value()};
}

std::optional<Basis> decouple(Equations& first, Equations& second, std::array<double, 2> sizes, std::size_t m) {
  if (first.rows() == 0 || second.rows() == 0) return std::nullopt;
  std::array halves{block_columns(first, m) / sizes[0], block_columns(second, m) / sizes[1]};
  Basis basis{diagonal_matrix(broadcast(1.0, m))};
  const auto change = [&](const Expr& step) {
    basis.matrix = times(basis.matrix, step, m);
    for (Expr& half : halves) half = times(half, step, m);
  };
  // The second pass removes what an ill-conditioned first leaves.
  for (int pass = 0; pass < 2; ++pass) {
    const std::optional<Basis> step = whitening(concat({halves[0], halves[1]}), m, least_decoupled_share);
    if (!step) return std::nullopt;
    change(step->matrix);
    basis.log_determinant += step->log_determinant;
  }
  // The eigenvectors of the larger half would be lost in rounding where it is nearly the identity.
  const Expr& smaller = halves[sum(square(halves[0])).value() < sum(square(halves[1])).value() ? 0 : 1];
  const Expr gram =
      matmul(smaller, smaller, {.rows = m, .inner = smaller.size() / m, .columns = m, .transpose_left = true});
  change(Expr(dense::spectrum(gram.values(), m).vectors));
  first = rotated(first, halves[0] * sizes[0], m);
  second = rotated(second, halves[1] * sizes[1], m);
  return basis;
}

}  // namespace bmod::conjugate
