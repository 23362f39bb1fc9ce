// Earlier answers where only exact numbers can go: in a condition, an index, a count or a level.
#pragma once

#include "runtime/script/context.hpp"

namespace bmod {

// Casts doubt if a truth value or a whole number could be another, within its error.
void check_settled(const Value& value, std::string_view what, Span span, Context& context);

// `result` is what `call` gave. If it has dropped the errors of the arguments, it gets those of calls with each moved.
Value with_errors_kept(Value result, const Arguments& arguments, const std::function<Value(const Arguments&)>& call,
                       Context& context);

}  // namespace bmod
