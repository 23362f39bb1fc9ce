// An array is taken as rows of `width` numbers, one row for each member, or a single row for all.
#pragma once

#include <functional>

#include "lang/graph/math.hpp"

namespace bmod {

Expr column(const Expr& rows, std::size_t width, std::size_t k);
Expr columns(const Expr& rows, std::size_t width, std::size_t first, std::size_t count);
Expr row(const Expr& rows, std::size_t width, std::size_t member);
Expr row_sums(const Expr& rows, std::size_t width);
Expr all_in_row(const Expr& truths, std::size_t width);
Expr every_row(const Expr& rows, std::size_t width, std::size_t count);  // with a shared row written out
Expr along_rows(const Expr& each, std::size_t width);                    // a member's number, for all of its row
Expr in_row(const Expr& rows, std::size_t width, const Expr& position);  // one entry of each member's row
Expr outer_rows(const Expr& rows, std::size_t width);                    // each row's product with its transpose
Expr share_covariance(const Expr& shares, std::size_t width);            // diag(p) - p p', for each row p
Expr diagonals(const Expr& matrices, std::size_t n);
Expr for_each_member(std::size_t count, const std::function<Expr(std::size_t)>& f);  // joined

}  // namespace bmod
