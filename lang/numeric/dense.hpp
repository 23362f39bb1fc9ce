// Products and decompositions of plain matrices, stored row by row. Eigen's are slow to compile, so all are here.
#pragma once

#include <span>
#include <vector>

#include "lang/numeric/numbers.hpp"

namespace bmod::dense {

using Numbers = std::span<const double>;

void multiply(Numbers left, Numbers right, const Dimensions& dimensions, std::span<double> product);

// False, with `lower` all NaN, unless the (n x n) matrix is positive definite by more than rounding.
bool cholesky(Numbers matrix, std::size_t n, std::span<double> lower);

// As Kind::trisolve.
void solve_lower(Numbers lower, Numbers right, const Dimensions& dimensions, std::span<double> solution);

// R of a QR decomposition: min(rows, columns) rows, with the same RᵀR as the matrix.
std::vector<double> upper_factor(Numbers matrix, std::size_t columns);

// Of a symmetric (n x n) matrix: its eigenvalues in rising order, and an orthogonal matrix with a column for each.
struct Spectrum {
  std::vector<double> values, vectors;
  bool converged = false;
};
Spectrum spectrum(Numbers symmetric, std::size_t n);

// P A = L U by partial pivoting: L, then the transpose of U, and then for each row of P A its row of A.
void lu_factors(Numbers matrix, std::size_t n, std::span<double> factors);

// By LU with partial pivoting. The solution is all NaN where the matrix is singular as far as rounding can tell.
void solve(Numbers matrix, Numbers right, std::size_t n, std::span<double> solution);
double determinant(Numbers matrix, std::size_t n);
double log_abs_determinant(Numbers matrix, std::size_t n);

}  // namespace bmod::dense
