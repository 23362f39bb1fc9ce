#include "stdlib/distributions/multivariate/matrices.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bmod {
namespace {

// Cholesky's method with the largest diagonal entry first, which stops where what is left is rounding.
std::vector<double> pivoted_root(std::span<const double> matrix, std::size_t n) {
  std::vector<double> root(n * n), left(n);
  for (std::size_t i = 0; i < n; ++i) left[i] = matrix[i * n + i];
  const double scale = std::ranges::max(left);
  for (std::size_t k = 0; k < n; ++k) {
    const std::size_t pivot = std::ranges::max_element(left) - left.begin();
    if (!(left[pivot] > 1e-13 * scale)) break;
    const double divisor = std::sqrt(left[pivot]);
    for (std::size_t i = 0; i < n; ++i) {
      const double explained = std::inner_product(&root[i * n], &root[i * n + k], &root[pivot * n], 0.0);
      root[i * n + k] = (matrix[i * n + pivot] - explained) / divisor;
      left[i] -= root[i * n + k] * root[i * n + k];
    }
  }
  if (!std::ranges::all_of(left, [&](double x) { return x >= -sum_tolerance * scale; }))
    std::ranges::fill(root, not_a_number);
  return root;
}

}  // namespace

Expr each_matrix(const Expr& matrices, std::size_t n, Expr (*f)(const Expr& matrix, std::size_t n)) {
  if (n == 0) return matrices;
  Expr previous, result;  // forward simulation repeats one matrix for many members
  return for_each_member(matrices.size() / (n * n), [&](std::size_t i) {
    const Expr matrix = row(matrices, n * n, i);
    if (!previous || previous.key() != matrix.key()) result = f(matrix, n);
    previous = matrix;
    return result;
  });
}

Expr from_factor(const Expr& lower, std::size_t n) {
  return matmul(lower, lower, {.rows = n, .inner = n, .columns = n, .transpose_right = true});
}

Expr inverse_of(const Expr& covariance, std::size_t n) {
  const Expr half = trisolve(cholesky(covariance, n), diagonal_matrix(broadcast(1.0, n)), n);
  return matmul(half, half, {.rows = n, .inner = n, .columns = n, .transpose_left = true});
}

Expr half_log_determinant(const Expr& lower, std::size_t n) { return row_sums(log(diagonals(lower, n)), n); }

Expr squared_distances(const Expr& lowers, const Expr& rows, std::size_t n) {
  const std::size_t count = rows.size() / n;
  if (lowers.size() == n * n)
    return sum(square(transpose(trisolve(lowers, transpose(rows, count, n), n), n, count)), count);
  return for_each_member(
      count, [&](std::size_t i) { return sum(square(trisolve(row(lowers, n * n, i), row(rows, n, i), n))); });
}

Expr root_of(const Expr& covariance, std::size_t n) {
  const Expr lower = cholesky(covariance, n);
  return std::isnan(lower.value()) ? Expr(pivoted_root(covariance.values(), n)) : lower;
}

void draw_correlated(Rng& rng, std::span<const double> root, std::span<double> noise, std::span<double> out) {
  const std::size_t n = out.size();
  rng.fill_normal(noise);
  for (std::size_t i = 0; i < n; ++i) out[i] = std::inner_product(noise.begin(), noise.end(), &root[i * n], 0.0);
}

Expr submatrix(const Expr& matrix, std::size_t side, const Index& rows, const Index& columns) {
  Index cells;
  for (const std::size_t row : rows) {
    for (const std::size_t column : columns) cells.push_back(row * side + column);
  }
  return gather(matrix, std::move(cells));
}

}  // namespace bmod
