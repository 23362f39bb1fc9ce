// The vocabulary for writing formulas on the graph. Elementwise arguments have one size, or size 1.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

Expr operator-(const Expr& x);
Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);

Expr abs(const Expr& x);
Expr sign(const Expr& x);
Expr square(const Expr& x);
Expr sqrt(const Expr& x);
Expr exp(const Expr& x);
Expr expm1(const Expr& x);
Expr log(const Expr& x);
Expr log1p(const Expr& x);
Expr sin(const Expr& x);
Expr cos(const Expr& x);
Expr tan(const Expr& x);
Expr atan(const Expr& x);
Expr tanh(const Expr& x);
Expr floor(const Expr& x);
Expr ceil(const Expr& x);
Expr softplus(const Expr& x);
Expr inv_logit(const Expr& x);
Expr log1mexp(const Expr& x);
Expr pow(const Expr& a, const Expr& b);
Expr min(const Expr& a, const Expr& b);
Expr max(const Expr& a, const Expr& b);
Expr logaddexp(const Expr& a, const Expr& b);
Expr times_or_zero(const Expr& a, const Expr& b);
Expr xlogy(const Expr& x, const Expr& y);  // 0 where x is 0

Expr less(const Expr& a, const Expr& b);
Expr less_equal(const Expr& a, const Expr& b);
Expr equal(const Expr& a, const Expr& b);
Expr not_equal(const Expr& a, const Expr& b);
Expr both(const Expr& a, const Expr& b);
Expr either(const Expr& a, const Expr& b);
Expr negation(const Expr& x);
Expr select(const Expr& condition, const Expr& then, const Expr& otherwise);
// a <= b as a guard on a density: a constant, and so free, where the ranges of a and b settle it.
Expr surely_ordered(const Expr& a, const Expr& b);

Expr sum(const Expr& x, std::size_t runs = 1);
Expr logsumexp(const Expr& x, std::size_t runs = 1);

Expr broadcast(const Expr& x, std::size_t size);  // x has that size already, or size 1
Expr element(const Expr& x, std::size_t i);       // one of size 1 stands for every i
Expr slice(const Expr& x, std::size_t first, std::size_t count);
Expr repeat_each(const Expr& x, std::size_t times);  // a a b b
Expr tile(const Expr& x, std::size_t times);         // a b a b
Expr take_rows(const Expr& x, std::span<const std::uint32_t> rows, std::size_t width);
Expr transpose(const Expr& x, std::size_t rows, std::size_t columns, std::size_t width = 1);  // of each cell
Expr diagonal(const Expr& matrix, std::size_t n);
Expr diagonal_matrix(const Expr& entries);

Index consecutive(std::size_t count, std::size_t first = 0);
bool has_repeats(Index index);
// The places of the two factors of each term of a matrix product, cell by cell.
std::pair<Index, Index> terms_of_product(const Dimensions& d);

}  // namespace bmod
