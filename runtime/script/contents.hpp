// The arrays and graph expressions inside any value.
#pragma once

#include "lang/values/value.hpp"

namespace bmod {

// The value with each of its arrays changed, through records and lists, in order.
Value with_arrays(const Value& value, const std::function<Value(const Array&)>& change);

// Likewise for each expression, a distribution's parameters too.
Value rewritten(const Value& value, const std::function<Expr(const Expr&)>& rewrite);
std::vector<Expr> expressions_in(const Value& value);

// Values that are alike have one key.
Key key_of_value(const Value& value);

}  // namespace bmod
