// Expressions to values: what is known is computed, and what depends on unknowns is recorded on the graph.
#pragma once

#include "runtime/script/context.hpp"

namespace bmod {

Value evaluate_compound(const ir::Node& node, Frame& frame);

inline Value evaluate(const ir::Node& node, Frame& frame) {
  if (node.code == ir::Node::Code::local && frame[node.slot].scalar()) return frame[node.slot];
  return node.code == ir::Node::Code::constant ? node.constant : evaluate_compound(node, frame);
}

// The value of a name, as the statements of `home` see it. Nothing if it has none.
std::optional<Value> value_named(ir::Name name, Home& home, Context& context);

// What a local of a script's loop holds beside its value.
struct HowFound final : Object {
  explicit HowFound(const Provenance& provenance) : provenance(provenance) {}
  std::string describe() const override { return "the way that a value was found"; }
  Provenance provenance;
};

// Subscripts with their values, as operands: `:` has none.
std::vector<Subscript> subscripts_of(const ir::Node& index, std::span<const Value> values);
Value element_of(const Value& value, std::span<const Subscript> subscripts, std::string_view name, Context& context);

// `if test then yes else no`, for a test that does not settle the matter.
Value choose(const Value& test, const Value& yes, const Value& no, Context& context);
Value combined(Operator op, const Value& left, const Value& right, Context& context, const ir::Node* where = nullptr);

// calls.cpp

// What a call of a name comes to: a function of the script, or else a row of the tables.
struct Callee {
  const Value* function = nullptr;
  const Native* native = nullptr;
};
Callee callee_named(const ir::Node& name, Frame& frame);
std::optional<Value> function_value(const ir::Node& name, Frame& frame);

Value evaluate_call(const ir::Node& call, Frame& frame);
Arguments evaluate_arguments(std::span<const ir::Node> nodes, Span span, Frame& frame);
Value make_distribution(const DistributionEntry& entry, Arguments arguments, Context& context);

}  // namespace bmod
