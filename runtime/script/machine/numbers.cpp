#include "runtime/script/machine/numbers.hpp"

#include <algorithm>

#include "runtime/script/machine/variable_array.hpp"

namespace bmod {
namespace {

// Its numbers, if they are known exactly.
std::span<const double> exact_numbers(const Value* value) {
  const Array* array = value ? value->boxed_array() : nullptr;
  return array && array->element != Element::text && is_just_numbers(array->data) ? array->data.values()
                                                                                  : std::span<const double>();
}

}  // namespace

[[gnu::noinline]] Scalar on_numbers(Operator op, Scalar left, Scalar right, const Calls& calls) {
  const double a = left.value, b = right.value;
  const auto truth = [](bool holds) { return Scalar{holds ? 1.0 : 0.0, Element::boolean}; };
  if (std::isunordered(a, b)) return no_number;
  switch (op) {
    case Operator::add: return {a + b};
    case Operator::subtract: return {a - b};
    case Operator::multiply: return if_in_range(Op::multiply, a, b, a * b, calls);
    case Operator::divide: return if_in_range(Op::divide, a, b, a / b, calls);
    case Operator::modulo: return std::abs(a) <= largest_count ? Scalar{apply(Op::modulo, a, b)} : no_number;
    case Operator::power: return if_in_range(Op::power, a, b, apply(Op::power, a, b), calls);
    case Operator::equal: return truth(a == b);
    case Operator::not_equal: return truth(a != b);
    case Operator::less: return truth(a < b);
    case Operator::less_equal: return truth(a <= b);
    case Operator::greater: return truth(a > b);
    case Operator::greater_equal: return truth(a >= b);
    default: return no_number;
  }
}

Scalar is_among(Scalar item, const Value& set) {
  const std::span numbers = exact_numbers(&set);
  if (!is_number(item) || numbers.empty()) return no_number;
  return {std::ranges::find(numbers, item.value) != numbers.end() ? 1.0 : 0.0, Element::boolean};
}

std::optional<Value> element_at(const Value& vector, Scalar label) {
  if (!is_number(label) || label.element != Element::number) return std::nullopt;
  if (const auto* cells = vector.object<VariableArray>()) return cells->at(label.value);
  const Array* array = vector.boxed_array();
  if (!array || array->shape.size() != 1 || array->shape[0].is_text() || array->why_text ||
      !is_just_numbers(array->data))
    return std::nullopt;
  const auto position = array->shape[0].position(label.value);
  return position ? std::optional<Value>(Scalar{array->data.value(*position), array->element}) : std::nullopt;
}

Scalar builtin_number(const Builtin& builtin, std::span<const Value> arguments, const Calls& calls) {
  const Scalar first = number_in(arguments.front()), last = number_in(arguments.back());
  if (builtin.op && std::ssize(arguments) == arity(*builtin.op) && is_number(first) && is_number(last))
    return if_in_range(*builtin.op, first.value, last.value, apply(*builtin.op, first.value, last.value), calls);
  constexpr std::size_t longest = 64;  // a longer sum is added with more care
  const std::span numbers = exact_numbers(builtin.reduces && arguments.size() == 1 ? arguments.data() : nullptr);
  if (numbers.empty() || numbers.size() > longest) return no_number;
  double total = numbers[0];
  for (const double x : numbers.subspan(1))
    total = builtin.reduces == Op::add ? total + x : apply(*builtin.reduces, total, x);
  if (builtin.reduces == Op::multiply && !is_in_range(total) && calls.drawing == nullptr) return no_number;
  return {builtin.averages ? total / static_cast<double>(numbers.size()) : total};
}

const Value* at_hand(const ir::Node& node, Frame& frame) {
  if (node.code == ir::Node::Code::local) return &frame[node.slot];
  if (node.code == ir::Node::Code::constant) return &node.constant;
  if (node.code != ir::Node::Code::name) return nullptr;
  const Binding* binding = frame.home.find_here(node.name);
  if (!binding) binding = frame.home.find(node.name);
  return binding && !binding->provenance && !binding->with_gaps ? &binding->value : nullptr;
}

}  // namespace bmod
