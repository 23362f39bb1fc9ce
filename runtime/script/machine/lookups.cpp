#include "runtime/script/machine/lookups.hpp"

#include <algorithm>
#include <bit>

#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/machine/numbers.hpp"

namespace bmod {
namespace {

// False unless the node is a function of those inputs alone.
bool list_inputs(const ir::Node& node, Frame& frame, std::vector<const ir::Node*>& inputs) {
  using enum ir::Node::Code;
  const auto all_of = [&](std::span<const ir::Node> nodes) {
    return std::ranges::all_of(nodes, [&](const ir::Node& operand) { return list_inputs(operand, frame, inputs); });
  };
  switch (node.code) {
    case constant:
    case whole_axis: return true;
    case field:
      if (node.operands[0].code != name) return false;
      [[fallthrough]];
    case local:
    case name: return inputs.push_back(&node), true;
    case chain:
    case comparison:
    case index:
    case minus:
    case negation:
    case conditional:
    case list: return all_of(node.operands);
    case call: {
      const ir::Node& callee = node.operands[0];
      const Native* native =
          callee.code == name && callee.operands.empty() ? callee_named(callee, frame).native : nullptr;
      return native && native->builtin && all_of(node.arguments());
    }
    default: return false;
  }
}

// Within one run a name keeps its shape and labels, which a variable need not.
std::optional<Key> key_of_input(const ir::Node& input, Frame& frame) {
  const bool is_field = input.code == ir::Node::Code::field;
  const Value* value = at_hand(is_field ? input.operands[0] : input, frame);
  if (value && is_field) value = value->record() ? value->record()->find(input.source->name) : nullptr;
  if (!value) return std::nullopt;
  if (const Scalar* number = value->plain_number())
    return combine(std::bit_cast<Key>(number->value), static_cast<Key>(number->element));
  const Array* array = input.is_local() ? nullptr : value->boxed_array();
  return array && array->data.known() ? std::optional(array->data.key()) : std::nullopt;
}

}  // namespace

Value Lookups::value_of(const ir::Node& expression, Frame& frame) {
  constexpr std::size_t most_results = 4096;
  const auto [entry, is_new] = tables_.try_emplace(&expression);
  Table& table = entry->second;
  if (is_new) table.is_kept = list_inputs(expression, frame, table.inputs);
  Key key = frame.home.key;
  for (std::size_t k = 0; table.is_kept && k < table.inputs.size(); ++k) {
    const std::optional<Key> own = key_of_input(*table.inputs[k], frame);
    table.is_kept = own.has_value();
    key = combine(key, own.value_or(0));
  }
  if (!table.is_kept) return evaluate(expression, frame);
  if (const auto found = table.results.find(key); found != table.results.end()) return found->second;
  Value value = evaluate(expression, frame);
  table.is_kept = value.plain_number() && table.results.size() < most_results;
  if (table.is_kept) table.results.emplace(key, *value.plain_number());
  return value;
}

}  // namespace bmod
