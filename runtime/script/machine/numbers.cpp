#include "runtime/script/machine/numbers.hpp"

#include <algorithm>

#include "runtime/script/machine/variable_array.hpp"

namespace bmod {
namespace {

using Code = ir::Node::Code;

// What a name or a constant holds, if reading it has no other effect.
const Value* at_hand(const ir::Node& node, Frame& frame) {
  if (node.code == Code::local) return &frame[node.slot];
  if (node.code == Code::constant) return &node.constant;
  if (node.code != Code::name) return nullptr;
  const Binding* binding = frame.home.find_here(node.name);
  if (!binding) binding = frame.home.find(node.name);
  return binding && !binding->provenance && !binding->with_gaps ? &binding->value : nullptr;
}

// Its numbers, if they are known exactly.
std::span<const double> exact_numbers(const Value* value) {
  const Array* array = value ? value->boxed_array() : nullptr;
  return array && array->element != Element::text && array->data->errors.empty() ? array->data.values()
                                                                                 : std::span<const double>();
}

Scalar logic_number(const ir::Node& chain, Frame& frame) {
  const double settles = chain.operands[1].joined_by == Operator::logical_or ? 1 : 0;
  Scalar truth;
  for (const ir::Node& operand : chain.operands) {
    truth = number_of(operand, frame);
    if (truth.element != Element::boolean) return no_number;
    if (truth.value == settles || !is_number(truth)) break;
  }
  return truth;
}

Scalar chain_number(const ir::Node& chain, Frame& frame) {
  if (chain.operands[1].joined_by <= Operator::logical_and) return logic_number(chain, frame);
  Scalar result = number_of(chain.operands[0], frame);
  for (const ir::Node& operand : chain.arguments()) {
    if (!is_number(result)) break;
    result = on_numbers(operand.joined_by, result, number_of(operand, frame));
  }
  return result;
}

Scalar comparison_number(const ir::Node& comparison, Frame& frame) {
  if (comparison.operands.size() != 2) return no_number;
  if (comparison.operands[1].joined_by != Operator::member) return chain_number(comparison, frame);
  const Scalar item = number_of(comparison.operands[0], frame);
  const std::span set = exact_numbers(at_hand(comparison.operands[1], frame));
  if (!is_number(item) || set.empty()) return no_number;
  return {std::ranges::find(set, item.value) != set.end() ? 1.0 : 0.0, Element::boolean};
}

[[gnu::noinline]] Scalar call_number(const ir::Node& call, Frame& frame) {
  const std::span<const ir::Node> nodes = call.arguments();
  if (call.operands[0].code != Code::name || call.names_arguments || nodes.empty() || nodes.size() > 2)
    return no_number;
  const Native* native = callee_named(call.operands[0], frame).native;
  const Builtin* builtin = native ? native->builtin : nullptr;
  if (!builtin || (!builtin->op && !builtin->reduces)) return no_number;
  const Value* whole = nodes.size() == 1 ? at_hand(nodes[0], frame) : nullptr;
  if (whole) return builtin_number(*builtin, {whole, 1});
  const Scalar first = number_of(nodes[0], frame);
  if (!is_number(first)) return no_number;
  const std::array<Value, 2> arguments{first, nodes.size() == 2 ? number_of(nodes[1], frame) : first};
  return builtin_number(*builtin, std::span(arguments).first(nodes.size()));
}

[[gnu::noinline]] Scalar index_number(const ir::Node& index, Frame& frame) {
  const Value* vector = index.operands.size() == 2 ? at_hand(index.operands[0], frame) : nullptr;
  const std::optional<Value> element = vector ? element_at(*vector, number_of(index.operands[1], frame)) : std::nullopt;
  return element ? number_in(*element) : no_number;
}

}  // namespace

std::optional<Value> element_at(const Value& vector, Scalar label) {
  if (!is_number(label) || label.element != Element::number) return std::nullopt;
  if (const auto* cells = vector.object<VariableArray>()) return cells->at(label.value);
  const Array* array = vector.boxed_array();
  if (!array || array->shape.size() != 1 || array->shape[0].is_text() || array->why_text || !array->data.known() ||
      !array->data->errors.empty())
    return std::nullopt;
  const auto position = array->shape[0].position(label.value);
  return position ? std::optional<Value>(Scalar{array->data.value(*position), array->element}) : std::nullopt;
}

Scalar builtin_number(const Builtin& builtin, std::span<const Value> arguments) {
  const Scalar first = number_in(arguments.front()), last = number_in(arguments.back());
  if (builtin.op && std::ssize(arguments) == arity(*builtin.op) && is_number(first) && is_number(last))
    return {apply(*builtin.op, first.value, last.value)};
  constexpr std::size_t longest = 64;  // a longer sum is added with more care
  const std::span numbers = exact_numbers(builtin.reduces && arguments.size() == 1 ? arguments.data() : nullptr);
  if (numbers.empty() || numbers.size() > longest) return no_number;
  double total = numbers[0];
  for (const double x : numbers.subspan(1))
    total = builtin.reduces == Op::add ? total + x : apply(*builtin.reduces, total, x);
  return {builtin.averages ? total / static_cast<double>(numbers.size()) : total};
}

Scalar compound_number(const ir::Node& node, Frame& frame) {
  switch (node.code) {
    case Code::chain: return chain_number(node, frame);
    case Code::comparison: return comparison_number(node, frame);
    case Code::call: return call_number(node, frame);
    case Code::index: return index_number(node, frame);
    case Code::minus: return {-number_of(node.operands[0], frame).value};
    case Code::negation: {
      const Scalar truth = number_of(node.operands[0], frame);
      return truth.element == Element::boolean ? Scalar{1 - truth.value, Element::boolean} : no_number;
    }
    case Code::conditional: {
      const Scalar test = number_of(node.operands[0], frame);
      return is_truth(test) ? number_of(node.operands[test.value == 1 ? 1 : 2], frame) : no_number;
    }
    default: {
      const Value* value = at_hand(node, frame);
      return value ? number_in(*value) : no_number;
    }
  }
}

}  // namespace bmod
