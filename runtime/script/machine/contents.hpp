// What is inside a value, and what its functions can read.
#pragma once

#include "runtime/script/home.hpp"

namespace bmod {

struct Context;

// The value with each thing in it changed, in order: through records, lists and what functions have captured.
Value with_leaves(const Value& value, const std::function<Value(const Value&)>& change);
void for_each_leaf(const Value& value, const std::function<void(const Value&)>& visit);
Value with_arrays(const Value& value, const std::function<Value(const Array&)>& change);

// Likewise for each expression, a distribution's parameters too.
Value rewritten(const Value& value, const std::function<Expr(const Expr&)>& rewrite);
std::vector<Expr> expressions_in(const Value& value);

// Values that are alike have one key.
Key key_of_value(const Value& value);
// The same, but for what its functions read by name.
Key key_of_contents(const Value& value);

// The bindings that running it may read, through the functions and models that it mentions too.
std::vector<Place> reach_of(const Value& value);
std::vector<Place> reach_of(const ir::Routine& routine, Home& home, Context& context);
// The distinct known numbers in it, in those bindings, and in the text of its functions. Long arrays are left out.
std::vector<double> numbers_within_reach(const Value& value);

}  // namespace bmod
