// A label that is mistyped matches no row, and a comparison with it is quietly false everywhere.
#pragma once

#include "lang/values/operators.hpp"

namespace bmod {

// A warning if `==`, `!=` or `in` compares known texts with a label that never occurs among them. Rows taken from a
// file are judged by their whole column. Other texts may be a subset whose whole is not known, so they are judged only
// if the label `is_written` out in the comparison.
std::optional<Diagnostic> doubt_about_comparison(Operator op, const Value& left, const Value& right, bool is_written);

}  // namespace bmod
