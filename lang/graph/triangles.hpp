// Checks on a matrix that depends on unknowns. A factorisation reads only one triangle, and would ignore the other.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

// The flat position of a cell above the diagonal, in a run of n by n matrices, that is seen to differ from its mirror
// image, or from 0. The matrices are tried at one arbitrary value of the unknowns.
std::optional<std::size_t> asymmetric_cell(const Expr& matrices, std::size_t n);
std::optional<std::size_t> cell_above_diagonal(const Expr& matrices, std::size_t n);

}  // namespace bmod
