// General square matrices on the graph, by an LU factorisation with row exchanges.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

// inverse(A) B for A (n x n) and B of n rows. NaN where A is singular to working precision.
Expr lu_solve(const Expr& matrix, const Expr& right, std::size_t n);
Expr lu_inverse(const Expr& matrix, std::size_t n);
Expr log_abs_determinant(const Expr& matrix, std::size_t n);

// How far the rounding of a known matrix's entries can move a solution, relative to its size and whatever the units of
// the rows and columns. NaN if it is singular.
double error_of_solving(const Expr& matrix, std::size_t n);

Expr identity_matrix(std::size_t n);

}  // namespace bmod
