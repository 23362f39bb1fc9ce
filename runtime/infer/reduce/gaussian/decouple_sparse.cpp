// The generalised eigenvectors of two Gram matrices diagonalise both. This squares the condition number, but costs a
// tenth of working on the rows, which is what a field of a thousand places needs.
#include <algorithm>
#include <cmath>
#include <map>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/dense.hpp"
#include "runtime/infer/reduce/gaussian/equations.hpp"

namespace bmod::conjugate {
namespace {

// A set of equations as X x + O o, where x holds the k inner unknowns and o all else that it mentions.
class SplitEquations {
 public:
  SplitEquations(const Equations& equations, const Index& inner) : inner_(inner), k_(inner.size()) {
    std::map<std::uint32_t, std::size_t> others;
    for (const Equations::Entry& entry : equations.entries) {
      if (!std::ranges::binary_search(inner, entry.column) && others.emplace(entry.column, others.size()).second)
        other_columns_.push_back(entry.column);
    }
    rest_.resize(equations.rows() * others.size());
    for (std::size_t i = 0; i < equations.rows(); ++i) {
      for (const auto [column, value] : equations.row(i)) {
        if (const auto other = others.find(column); other != others.end()) {
          rest_[i * others.size() + other->second] += value;
        } else {
          x_.add(std::ranges::lower_bound(inner, column) - inner.begin(), value);
        }
      }
      x_.starts.push_back(x_.entries.size());
    }
  }

  Expr gram() const {
    std::vector<double> cells(k_ * k_);
    for (std::size_t i = 0; i < x_.rows(); ++i) {
      poll_interrupt();
      const std::span<const Equations::Entry> row = x_.row(i);
      for (const Equations::Entry& a : row) {
        for (const Equations::Entry& b : row) cells[a.column * k_ + b.column] += a.value * b.value;
      }
    }
    return Expr(std::move(cells));
  }

  // With x = basis · u, where the columns of X · basis are orthogonal and have these squared lengths. What O leaves
  // is found row by row, so that data far from 0 keep their digits.
  Equations in_basis(const Expr& basis, const Expr& squares) const {
    const std::size_t width = other_columns_.size();
    std::vector<double> pulls(k_ * width), left = rest_;
    for_each_cell([&](std::size_t own, std::size_t cell, double value) { pulls[own] += value * rest_[cell]; });
    Expr shifts;
    if (width > 0) {
      shifts = matmul(basis, Expr(std::move(pulls)), {k_, k_, width, true}) *
               repeat_each(select(less(0.0, squares), 1 / squares, 0.0), width);
      const Expr slopes = matmul(basis, shifts, {k_, k_, width});
      for_each_cell([&](std::size_t own, std::size_t cell, double value) { left[cell] -= value * slopes.value(own); });
    }
    Equations result;
    for (std::size_t j = 0; j < k_; ++j) {
      const double length = std::sqrt(squares.value(j));
      result.add(inner_[j], length);
      for (std::size_t c = 0; c < width; ++c) result.add(other_columns_[c], length * shifts.value(j * width + c));
      result.end_row();
    }
    const std::vector<double> upper = width > 0 ? dense::upper_factor(left, width) : std::vector<double>();
    for (std::size_t cell = 0; cell < upper.size(); ++cell) {
      result.add(other_columns_[cell % width], upper[cell]);
      if ((cell + 1) % width == 0) result.end_row();
    }
    return result;
  }

 private:
  // Each entry of X with each column of O: the cell in a (k x width) matrix, the cell of O, and the entry.
  template <typename Visit>
  void for_each_cell(Visit visit) const {
    const std::size_t width = other_columns_.size();
    for (std::size_t i = 0; i < x_.rows(); ++i) {
      for (const auto [column, value] : x_.row(i)) {
        for (std::size_t c = 0; c < width; ++c) visit(column * width + c, i * width + c, value);
      }
    }
  }

  const Index& inner_;
  std::size_t k_;
  Equations x_;
  Index other_columns_;
  std::vector<double> rest_;
};

}  // namespace

std::optional<Basis> decouple_sparse(std::array<Equations*, 2> sets, const Index& inner, std::size_t m) {
  constexpr double least_pivot_share = 1e-5, lost_share = 1e-10;
  const std::size_t k = inner.size();
  const std::array halves{SplitEquations(*sets[0], inner), SplitEquations(*sets[1], inner)};
  const std::array grams{halves[0].gram(), halves[1].gram()};
  // Balanced by the columns that both have, so that a coefficient in odd units has no say.
  const Expr ratios = log(diagonal(grams[0], k) / diagonal(grams[1], k)), is_shared = less(abs(ratios), infinity);
  const double balance = exp(sum(select(is_shared, ratios, 0.0)) / max(sum(is_shared), 1)).value();
  const Expr total = grams[0] + balance * grams[1], lower = cholesky(total, k);
  if (!less(least_pivot_share * diagonal(total, k), square(diagonal(lower, k))).is_all(1)) return std::nullopt;

  const Expr whitened = trisolve(lower, transpose(trisolve(lower, grams[0], k), k, k), k);
  poll_interrupt();
  dense::Spectrum spectrum = dense::spectrum(whitened.values(), k);
  if (!spectrum.converged) return std::nullopt;
  const Expr basis = trisolve(lower, Expr(std::move(spectrum.vectors)), k, true), shares(std::move(spectrum.values));
  const auto unless_lost = [&](const Expr& share) { return select(less(lost_share, share), share, 0.0); };
  *sets[0] = halves[0].in_basis(basis, unless_lost(shares));
  *sets[1] = halves[1].in_basis(basis, unless_lost(1 - shares) / balance);

  std::vector<double> whole(m * m);
  for (std::size_t j = 0; j < m; ++j) whole[j * (m + 1)] = 1;
  const std::span<const double> cells = basis.values();
  for (std::size_t cell = 0; cell < cells.size(); ++cell) whole[inner[cell / k] * m + inner[cell % k]] = cells[cell];
  return Basis{Expr(std::move(whole)), -sum(log(diagonal(lower, k))).value()};
}

}  // namespace bmod::conjugate
