// Checks and rearrangements that the built-in functions share.
#pragma once

#include "lang/graph/math.hpp"
#include "lang/values/arguments.hpp"

namespace bmod {

// An error about one argument, which points at it: "`x` of `sort` " and then the complaint.
Error argument_error(const Bound& call, std::string_view parameter, std::string_view complaint);
// "... must be `wanted`, but it is ...".
Error wrong_argument(const Bound& call, std::string_view parameter, std::string_view wanted);

// Inside a function this is no error, but a call to run the function on numbers, at each point.
void require_known(const Bound& call, std::string_view parameter, std::string hint = {});

// The sorted positions that are `missing`. Among unknowns it looks only a bounded way down, through elementwise
// operations, so that a reduction inside a long recurrence costs the same at every pass.
Index missing_positions(const Expr& x);
// An error that begins with `what` and names the first row that is `missing`.
void refuse_missing(const Array& x, std::string_view what, Span span = {});
// Numbers, none of them `missing`.
Array complete_numbers(const Bound& call, std::string_view parameter);
// The same, and known.
Array known_numbers(const Bound& call, std::string_view parameter);

bool has_nan(const Expr& known);
bool is_table(const Value& value);
// A table that was written field by field. As an array it has its columns along the first axis.
bool has_columns_first(const Value& value);
// `[]` as a matrix of no rows, and anything else as it is.
Array as_matrix(Array x, std::size_t columns = 0);

// The axis without its power to stretch.
Axis fixed(const Axis& axis);
// The rows of `x`, which has an axis. A text axis keeps its labels, and any other is numbered from 1.
Array rows_of(const Array& x, const Index& rows);
// `x` with the axis at `position` put in the order of `axis`, where they pair by label. Their lengths are equal.
Expr aligned(const Array& x, std::size_t position, const Axis& axis);

}  // namespace bmod
