// An array of independent discrete unknowns that is seen only through one sum. The sum takes its place, with a
// distribution found by convolution, so a hundred dice are one unknown of 501 values.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// For a posterior: the elements come back one by one, given what is left of the sum.
Reduction convolve_sums(const Part& part);

// For the mean of f over `discrete`. Both are rewritten, where variable elimination would need `least_cells`.
void convolve_sums(Expr& f, std::vector<Unknown>& discrete, double least_cells = 1e5);

}  // namespace bmod
