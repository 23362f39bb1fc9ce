#include "lang/numeric/dense.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/Householder>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <limits>

namespace bmod::dense {
namespace {

// Every decomposition runs on this one type, so that they share their kernels.
using Matrix = Eigen::MatrixXd;

// Eigen stores by columns, so it sees the transpose.
Eigen::Map<const Matrix> transpose_of(Numbers x, std::size_t rows, std::size_t columns) {
  return {x.data(), static_cast<Eigen::Index>(columns), static_cast<Eigen::Index>(rows)};
}

Matrix matrix_of(Numbers x, std::size_t rows, std::size_t columns) {
  return transpose_of(x, rows, columns).transpose();
}

void store(const Matrix& matrix, std::span<double> out) {
  Eigen::Map<Matrix>(out.data(), matrix.cols(), matrix.rows()) = matrix.transpose();
}

// Rounding leaves a small positive pivot in half of all singular matrices. The test is on the matrix scaled to a unit
// diagonal, since the units of a variable do not matter.
bool is_singular_to_rounding(const Eigen::LLT<Matrix>& factors, Numbers matrix) {
  const auto n = static_cast<std::size_t>(factors.rows());
  const Eigen::VectorXd scales = transpose_of(matrix, n, n).diagonal().cwiseSqrt().cwiseInverse();
  if (n == 0 || !(factors.matrixLLT().diagonal().cwiseProduct(scales).minCoeff() < 1e-2)) return false;
  const Eigen::LLT<Matrix> scaled(Matrix(scales.asDiagonal() * matrix_of(matrix, n, n) * scales.asDiagonal()));
  return scaled.info() != Eigen::Success || scaled.rcond() < 2 * std::numeric_limits<double>::epsilon();
}

}  // namespace

void multiply(Numbers left, Numbers right, const Dimensions& d, std::span<double> product) {
  const Matrix turned_left = d.transpose_left ? matrix_of(left, d.inner, d.rows) : Matrix();
  const Matrix turned_right = d.transpose_right ? matrix_of(right, d.columns, d.inner) : Matrix();
  if (d.transpose_left) left = {turned_left.data(), left.size()};
  if (d.transpose_right) right = {turned_right.data(), right.size()};
  Eigen::Map<Matrix> out(product.data(), static_cast<Eigen::Index>(d.columns), static_cast<Eigen::Index>(d.rows));
  out.noalias() = transpose_of(right, d.inner, d.columns) * transpose_of(left, d.rows, d.inner);
}

bool cholesky(Numbers matrix, std::size_t n, std::span<double> lower) {
  const Eigen::LLT<Matrix> factors(matrix_of(matrix, n, n));
  const bool is_definite = factors.info() == Eigen::Success && !is_singular_to_rounding(factors, matrix);
  is_definite ? store(factors.matrixL(), lower) : (void)std::ranges::fill(lower, not_a_number);
  return is_definite;
}

void solve_lower(Numbers lower, Numbers right, const Dimensions& d, std::span<double> solution) {
  Matrix columns = matrix_of(right, d.rows, d.columns);
  if (d.transpose_left) {
    transpose_of(lower, d.rows, d.rows).triangularView<Eigen::Upper>().solveInPlace(columns);
  } else {
    matrix_of(lower, d.rows, d.rows).triangularView<Eigen::Lower>().solveInPlace(columns);
  }
  store(columns, solution);
}

// Eigen's own QR does not pivot rows, and without that a row of huge weight wipes out the digits of the others.
std::vector<double> upper_factor(Numbers matrix, std::size_t columns) {
  Matrix work = matrix_of(matrix, matrix.size() / columns, columns);
  const Eigen::Index width = work.cols(), height = work.rows(), rank = std::min(height, width);
  Eigen::VectorXd workspace(width);
  std::vector<double> factor(rank * width);
  for (Eigen::Index k = 0; k < rank; ++k) {
    auto column = work.col(k).tail(height - k);
    Eigen::Index largest = 0;
    column.cwiseAbs().maxCoeff(&largest);
    work.row(k).swap(work.row(k + largest));
    double tau = 0;
    column.makeHouseholderInPlace(tau, factor[k * width + k]);
    work.bottomRightCorner(height - k, width - k - 1)
        .applyHouseholderOnTheLeft(work.col(k).tail(height - k - 1), tau, workspace.data());
    for (Eigen::Index j = k + 1; j < width; ++j) factor[k * width + j] = work(k, j);
  }
  return factor;
}

Spectrum spectrum(Numbers symmetric, std::size_t n) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(transpose_of(symmetric, n, n));
  const double* values = solver.eigenvalues().data();
  Spectrum found{{values, values + n}, std::vector<double>(n * n), solver.info() == Eigen::Success};
  store(solver.eigenvectors(), found.vectors);
  return found;
}

void lu_factors(Numbers matrix, std::size_t n, std::span<double> factors) {
  thread_local Eigen::PartialPivLU<Matrix> lu;  // a stiff solve factorises small matrices at every step
  lu.compute(transpose_of(matrix, n, n).transpose());
  const auto size = static_cast<Eigen::Index>(n);
  for (Eigen::Index i = 0; i < size; ++i) {
    for (Eigen::Index j = 0; j < size; ++j) {
      factors[i * n + j] = j < i ? lu.matrixLU()(i, j) : j == i ? 1 : 0;
      factors[(n + i) * n + j] = j <= i ? lu.matrixLU()(j, i) : 0;
    }
    factors[2 * n * n + lu.permutationP().indices()[i]] = static_cast<double>(i);
  }
}

void solve(Numbers matrix, Numbers right, std::size_t n, std::span<double> solution) {
  const Eigen::PartialPivLU<Matrix> factors(matrix_of(matrix, n, n));
  // A pivot that is no larger than the rounding in the subtractions that made it could as well be 0.
  const Matrix& lu = factors.matrixLU();
  for (Eigen::Index k = 0; k < lu.rows(); ++k) {
    double subtracted = 0;
    for (Eigen::Index j = 0; j < k; ++j) subtracted += std::abs(lu(k, j) * lu(j, k));
    if (!(std::abs(lu(k, k)) > 4 * static_cast<double>(n) * std::numeric_limits<double>::epsilon() * subtracted))
      return (void)std::ranges::fill(solution, not_a_number);
  }
  store(factors.solve(matrix_of(right, n, right.size() / n)), solution);
}

double determinant(Numbers matrix, std::size_t n) {
  return Eigen::PartialPivLU<Matrix>(matrix_of(matrix, n, n)).determinant();
}

double log_abs_determinant(Numbers matrix, std::size_t n) {
  const Eigen::PartialPivLU<Matrix> factors(matrix_of(matrix, n, n));
  double total = 0;
  for (Eigen::Index k = 0; k < factors.rows(); ++k) total += std::log(std::abs(factors.matrixLU()(k, k)));
  return total;
}

}  // namespace bmod::dense
