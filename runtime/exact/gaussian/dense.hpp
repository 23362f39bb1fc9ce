// Decompositions of plain matrices, stored row by row.
#pragma once

#include <span>
#include <vector>

namespace bmod::conjugate {

// R of a QR decomposition: min(rows, columns) rows, with the same RᵀR as the matrix.
std::vector<double> upper_factor(std::span<const double> matrix, std::size_t columns);

// An orthogonal matrix whose columns are the eigenvectors of a symmetric (n x n) one.
std::vector<double> eigenvectors(std::span<const double> symmetric, std::size_t n);

}  // namespace bmod::conjugate
