// The rules that `simplify` applies.
#pragma once

#include "lang/graph/math.hpp"
#include "runtime/kernel/rewrite/rewriter.hpp"

namespace bmod::kernel {

bool is_finite(const Expr& e);  // known, and finite throughout
bool is_known_times_vector(const Expr& e);

// identities.cpp: log(exp x) is x, exp(x[i]) is exp(x)[i], and the like.
Expr by_identity(const Rewriter& graph, const Expr& node);
Expr without_negation(Op op, const Expr& a, const Expr& b);  // of a sum or a difference

// scalars.cpp: (s u) v becomes s (u v), so that in the end s multiplies a sum and not each of its terms.
Expr with_scalars_outside(const Rewriter& graph, const Expr& node);

// A single number times an array. A flag says which of the two makes the product 0 even if the other is not finite.
struct Scaled {
  Expr scale, array;
  bool scale_guards = false, array_guards = false;

  explicit Scaled(const Expr& e);  // the scale is 1 if e has none, and there is no array if e is a single number
  Expr applied_to(const Expr& other_array) const;
};

// sums.cpp: sum(s u + v + c) becomes s sum(u) + sum(v) + n c; and likewise for the sums in groups.
Expr with_sum_split(const Rewriter& graph, const Expr& node);

// linear.cpp: a + b x + c z, with x and z known, becomes one matrix product.
Expr as_matrix_product(const Rewriter& graph, const Expr& node);
// Sums by rows that were written out term by term become such a form, or a product.
Expr as_linear_form(const Rewriter& graph, const Expr& node);
// The sum of the squares of such a form, from statistics of the data; or no expression if `residual` is not one.
Expr sum_of_squares(const Rewriter& graph, const Expr& residual);

// repeats.cpp: a dear function is computed once for each distinct row of the data.
Expr once_for_equal_rows(const Rewriter& graph, const Expr& node);

// tiny_arrays.cpp: operations on two or three elements become that many on single numbers.
bool has_few_tiny_arrays(const Usage& usage);
Expr as_single_numbers(const Rewriter& graph, const Expr& node);

}  // namespace bmod::kernel
