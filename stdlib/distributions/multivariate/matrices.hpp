// Algebra on the n by n matrices of a run of members: one matrix for each, or one for all.
#pragma once

#include "stdlib/distributions/parametric.hpp"

namespace bmod {

Expr each_matrix(const Expr& matrices, std::size_t n, Expr (*f)(const Expr& matrix, std::size_t n));

Expr from_factor(const Expr& lower, std::size_t n);  // L L'
Expr inverse_of(const Expr& covariance, std::size_t n);
Expr half_log_determinant(const Expr& lower, std::size_t n);  // of L L'

// |inverse(L) r|^2 for each row r, by one solve if the factor L is shared.
Expr squared_distances(const Expr& lowers, const Expr& rows, std::size_t n);

// A factor L with L L' = covariance, for drawing: unlike `cholesky` it allows a singular matrix.
Expr root_of(const Expr& covariance, std::size_t n);
// Fills `out` with L z, where z is standard Normal and is drawn into `noise`.
void draw_correlated(Rng& rng, std::span<const double> root, std::span<double> noise, std::span<double> out);

Expr submatrix(const Expr& matrix, std::size_t side, const Index& rows, const Index& columns);

}  // namespace bmod
