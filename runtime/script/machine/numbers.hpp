// Work on single known numbers, which needs no boxes and no graph. It gives NaN wherever there is more to do.
#pragma once

#include <cmath>

#include "lang/graph/known_logs.hpp"
#include "runtime/script/context.hpp"

namespace bmod {

constexpr Scalar no_number{std::numeric_limits<double>::quiet_NaN()};

[[gnu::always_inline]] inline bool is_number(Scalar result) { return !std::isnan(result.value); }

[[gnu::always_inline]] inline Scalar number_in(const Value& value) {
  const Scalar* number = value.plain_number();
  return number ? Scalar{number->value, number->element} : no_number;
}

// A result that needs its log is left to the graph, but not in a simulator, where that would be slow.
[[gnu::always_inline]] inline Scalar if_in_range(Op op, double a, double b, double result, const Calls& calls) {
  return leaves_range(op, a, b, result) && calls.drawing == nullptr ? no_number : Scalar{result};
}

Scalar on_numbers(Operator op, Scalar left, Scalar right, const Calls& calls);
Scalar builtin_number(const Builtin& builtin, std::span<const Value> arguments, const Calls& calls);
Scalar is_among(Scalar item, const Value& set);
std::optional<Value> element_at(const Value& vector, Scalar label);  // known or not

// What a name or a constant holds, if reading it has no other effect.
const Value* at_hand(const ir::Node& node, Frame& frame);

}  // namespace bmod
