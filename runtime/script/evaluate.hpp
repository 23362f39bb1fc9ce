// Expressions to values: what is known is computed, and what depends on unknowns is recorded on the graph.
#pragma once

#include "lang/values/arguments.hpp"
#include "lang/values/indexing.hpp"
#include "runtime/script/scope.hpp"

namespace bmod {

Value evaluate(const Expression& expression, Scope& scope);
Value evaluate_call(const Expression& call, Scope& scope);
Arguments evaluate_arguments(const Expression& call, Scope& scope);
std::vector<Subscript> evaluate_subscripts(const Expression& index, Scope& scope);

// `left op right`, the matrix product too.
Value combined(Operator op, const Value& left, const Value& right);

// Warns, once, if the comparison looks for a label that never occurs.
void check_labels(const Expression& comparison, const Value& left, const Value& right, Context& context);

// The user's function of this name, or a value of this name that is a function.
const Value* function_named(Symbol name, Scope& scope);

// A function's name as a value.
std::optional<Value> function_value(Symbol name, Scope& scope);

}  // namespace bmod
