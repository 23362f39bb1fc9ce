// Arithmetic on single known numbers, on which loops and simulators spend their time. It needs no boxes and no graph.
#pragma once

#include <cmath>

#include "runtime/script/machine/evaluate.hpp"

namespace bmod {

// These give NaN wherever there is more to do: for an array, an unknown, `missing`, a fault or a call of a function of
// the script. They change nothing, so that `evaluate` can then start afresh.
constexpr Scalar no_number{std::numeric_limits<double>::quiet_NaN()};

inline bool is_number(Scalar result) { return !std::isnan(result.value); }
inline bool is_truth(Scalar result) { return result.value * (1 - result.value) == 0; }

inline Scalar number_in(const Value& value) {
  const Scalar* number = value.plain_number();
  return number ? Scalar{number->value, number->element} : no_number;
}

[[gnu::always_inline]] inline Scalar on_numbers(Operator op, Scalar left, Scalar right) {
  const double a = left.value, b = right.value;
  const auto truth = [&](bool holds) {
    return std::isunordered(a, b) ? no_number : Scalar{static_cast<double>(holds), Element::boolean};
  };
  if (op == Operator::add) return {a + b};
  if (op == Operator::equal) return truth(a == b);
  switch (op) {
    case Operator::subtract: return {a - b};
    case Operator::multiply: return {a * b};
    case Operator::divide: return {a / b};
    case Operator::modulo: return std::isunordered(a, b) ? no_number : Scalar{apply(Op::modulo, a, b)};
    case Operator::power: return std::isunordered(a, b) ? no_number : Scalar{apply(Op::power, a, b)};
    case Operator::not_equal: return truth(a != b);
    case Operator::less: return truth(a < b);
    case Operator::less_equal: return truth(a <= b);
    case Operator::greater: return truth(a > b);
    case Operator::greater_equal: return truth(a >= b);
    default: return no_number;
  }
}

std::optional<Value> element_at(const Value& vector, Scalar label);  // known or not
Scalar builtin_number(const Builtin& builtin, std::span<const Value> arguments);
Scalar compound_number(const ir::Node& node, Frame& frame);

[[gnu::always_inline]] inline Scalar leaf_number(const ir::Node& node, Frame& frame) {
  if (node.code == ir::Node::Code::local) return number_in(frame[node.slot]);
  return node.code == ir::Node::Code::constant ? number_in(node.constant) : compound_number(node, frame);
}

// Each place that asks has its own copy of the commonest form, so that the processor learns its branches apart.
[[gnu::always_inline]] inline Scalar number_of(const ir::Node& node, Frame& frame) {
  if (!node.is_one_operation) return leaf_number(node, frame);
  const ir::Node &left = node.operands[0], &right = node.operands[1];
  const Scalar first = leaf_number(left, frame);
  return is_number(first) ? on_numbers(right.joined_by, first, leaf_number(right, frame)) : no_number;
}

// Gives a register the value of an expression.
[[gnu::always_inline]] inline void load(Value& slot, const ir::Node& node, Frame& frame) {
  const Scalar number = number_of(node, frame);
  if (is_number(number) && slot.plain_number()) return (void)std::construct_at(&slot, number);
  slot = is_number(number) ? number : evaluate(node, frame);
}

}  // namespace bmod
