#include "runtime/script/machine/evaluate.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "lang/values/absent_labels.hpp"
#include "lang/values/list.hpp"
#include "runtime/query/solution/worksheet.hpp"
#include "runtime/script/loops/trace.hpp"
#include "runtime/script/machine/closure.hpp"
#include "runtime/script/machine/estimates.hpp"
#include "runtime/script/machine/numbers.hpp"
#include "runtime/script/machine/ties.hpp"
#include "runtime/script/predict/prediction.hpp"

namespace bmod {
namespace {

using Code = ir::Node::Code;

bool is_settled(const Value& value, double truth) {
  if (value.object<Sides>()) return !if_agreed(value).object() && is_settled(if_agreed(value), truth);
  return value.scalar() && value.scalar()->element == Element::boolean && value.scalar()->value == truth;
}

// As it is held, cells and all; but where `predict` looks at one side alone, that side.
Value held(const Value& value, const Context& context) {
  const Prediction* prediction = context.prediction;
  return prediction && prediction->side ? side_of(value, *prediction->side) : value;
}

std::optional<Value> held_by_name(ir::Name name, Home& home, Context& context) {
  const Home* owner = home.owner(name);
  if (!owner) return std::nullopt;
  const Binding& binding = *owner->find_here(name);
  if (binding.provenance) context.inference.provenance.merge(*binding.provenance);
  const bool is_outside_model = home.is_model && owner != &home;
  if (binding.with_gaps && (context.sees_gaps || is_outside_model)) return held(*binding.with_gaps, context);
  if (is_outside_model && !whole_of(binding.value).known()) {
    throw Error("`{}` is an unknown outside this model, and a model sees only known values and functions",
                context.names.text(name))
        .hint("declare it inside the model");
  }
  return held(binding.value, context);
}

Value held_at(const ir::Node& node, Frame& frame) {
  if (node.code == Code::pass_local) {
    if (const auto* how = frame[node.slot + 1].object<HowFound>())
      frame.context.inference.provenance.merge(how->provenance);
  }
  if (node.is_local()) return held(frame[node.slot], frame.context);
  if (node.code != Code::name) return evaluate(node, frame);
  if (auto value = held_by_name(node.name, frame.home, frame.context)) return std::move(*value);
  if (auto function = function_value(node, frame)) return std::move(*function);
  throw undefined_name(node, frame.home, frame.context, false);
}

Value put_together(Value value) {
  const auto* sides = value.object<Sides>();
  return !value.object() ? std::move(value) : sides ? sides->changed(whole_of) : whole_of(value);
}

Value chain_value(const ir::Node& chain, Frame& frame) {
  Value result = evaluate(chain.operands[0], frame);
  for (const ir::Node& operand : chain.arguments()) {
    const Operator op = operand.joined_by;
    if (op <= Operator::logical_and && is_settled(result, op == Operator::logical_or ? 1 : 0)) break;
    const Value right = evaluate(operand, frame);
    Scalar quick = on_numbers(op, number_in(result), number_in(right), frame.context.calls);
    if ((op == Operator::add || op == Operator::subtract) &&
        std::abs(quick.value) < slack_of(number_in(right).value, tolerance_in(frame.context.calls)))
      quick.value = 0;
    result = is_number(quick) ? quick : combined(op, result, right, frame.context, &chain);
  }
  return result;
}

// New rows need not hold every label.
void check_labels(const ir::Node& comparison, const Value& left, const Value& right, Context& context) {
  if (context.prediction || context.calls.is_on_numbers || context.warned_of.contains(comparison.source)) return;
  const bool is_written = comparison.operands[0].code == Code::constant ||
                          comparison.operands[1].code == Code::constant || comparison.operands[1].code == Code::list;
  const auto column = [&](const Value& side) { return context.trace ? context.trace->in_all_passes(side) : side; };
  if (auto doubt = doubt_about_comparison(comparison.operands[1].joined_by, column(left), column(right), is_written))
    context.warn_once(*comparison.source, std::move(*doubt));
}

[[gnu::noinline]] Value compared(const ir::Node& chain, const Value& first, Value left, Frame& frame) {
  Context& context = frame.context;
  Value result = combined(chain.operands[1].joined_by, first, left, context, &chain);
  const auto is_texts = [](const Value& side) {
    return side.boxed_array() && side.boxed_array()->element == Element::text;
  };
  if (is_texts(first) || is_texts(left)) check_labels(chain, first, left, context);
  for (const ir::Node& operand : chain.arguments().subspan(1)) {
    Value right = evaluate(operand, frame);
    result =
        combined(Operator::logical_and, result, combined(operand.joined_by, left, right, context, &chain), context);
    left = std::move(right);
  }
  return result;
}

Value comparison_value(const ir::Node& chain, Frame& frame) {
  const Value first = evaluate(chain.operands[0], frame), second = evaluate(chain.operands[1], frame);
  const Scalar left = number_in(first), right = number_in(second);
  const bool is_tied = std::abs(left.value - right.value) < slack_of(right.value, tolerance_in(frame.context.calls));
  const Scalar quick = on_numbers(chain.operands[1].joined_by, is_tied ? right : left, right, frame.context.calls);
  return chain.operands.size() == 2 && is_number(quick) ? quick : compared(chain, first, second, frame);
}

Value conditional_value(const ir::Node& node, Frame& frame) {
  Context& context = frame.context;
  const Value test = evaluate(node.operands[0], frame), agreed = if_agreed(test);
  if (agreed.scalar() && !is_missing(agreed.scalar()->value))
    return influenced(evaluate(node.operands[agreed.truth("the condition of `if`") ? 1 : 2], frame), test);
  const Temporarily guessing(context.calls.guesses, context.calls.guesses + (agreed.known() ? 0 : 1));
  const auto side = [&](bool when) {
    const Trace::Guard only_then(context.trace, agreed, when);
    return evaluate(node.operands[when ? 1 : 2], frame);
  };
  const Value yes = side(true);
  return choose(test, yes, side(false), context);
}

std::vector<Value> values_of(std::span<const ir::Node> nodes, Frame& frame) {
  std::vector<Value> values;
  values.reserve(nodes.size());
  for (const ir::Node& node : nodes) values.push_back(node.code == Code::whole_axis ? Value() : evaluate(node, frame));
  return values;
}

[[gnu::noinline]] Value list_value(const ir::Node& list, Frame& frame) {
  return lifted(frame.context, {.node = &list}, values_of(list.operands, frame), [](std::span<const Value> items) {
    return collected({items.begin(), items.end()}, Axis(items.size()));
  });
}

[[gnu::noinline]] Value record_value(const ir::Node& node, Frame& frame) {
  Record record;
  std::set<std::string_view> seen;
  for (const ir::Node& field : node.operands) {
    if (!seen.insert(field.label()).second)
      throw Error("the field `{}` is given twice", field.label()).at(field.span());
    record.add(field.label(), evaluate(field, frame));
  }
  return record;
}

[[gnu::noinline]] Value index_value(const ir::Node& index, Frame& frame) {
  const ir::Node &base = index.operands[0], &first = index.operands[1];
  const Value array = located(base.span(), [&] { return held_at(base, frame); });
  const Value label = first.code == Code::whole_axis ? Value::boolean(true) : evaluate(first, frame);
  if (auto element = index.operands.size() == 2 ? element_at(array, number_in(label)) : std::nullopt)
    return std::move(*element);
  if (array.record() && index.operands.size() == 2 && label.scalar() && label.scalar()->element == Element::text)
    return array.record()->at(label.string(""));
  std::vector<Value> operands = values_of(index.arguments().subspan(1), frame);
  operands.insert(operands.begin(), {array, label});
  for (const Value& subscript : std::span(operands).subspan(1))
    check_settled(subscript, "index", index.span(), frame.context);
  return lifted(frame.context, {Operation::index, &index}, operands, [&](std::span<const Value> values) {
    return element_of(values[0], subscripts_of(index, values.subspan(1)), base.span().text(), frame.context);
  });
}

[[gnu::noinline]] Value field_value(const ir::Node& field, Frame& frame) {
  const Value owner = evaluate(field.operands[0], frame);
  const std::string& name = field.source->name;
  if (name == "sample" && owner.object() && !owner.object<ModelFit>() && !frame.context.calls.drawing) {
    frame.context.inference.provenance.depends_on_seed = true;
    ++frame.context.samples;
  }
  if (owner.record()) return owner.record()->at(name);
  if (!frame.context.may_sample && name == "sample") throw Untraceable{};
  if (frame.context.inference.worksheet && frame.context.calls.depth == 0)
    note_field(frame.context.inference, owner, name, field.span());
  return lifted(frame.context, {.node = &field}, {&owner, 1}, [&](std::span<const Value> values) {
    return field_of(values[0], name, field.operands[0].span().text());
  });
}

[[gnu::noinline]] Value other_value(const ir::Node& node, Frame& frame) {
  switch (node.code) {
    case Code::minus:
    case Code::negation:
      return lifted(
          frame.context, {.node = &node}, std::array{evaluate(node.operands[0], frame)},
          [&](std::span<const Value> x) { return node.code == Code::minus ? negated(x[0]) : logical_not(x[0]); });
    case Code::list: return list_value(node, frame);
    case Code::record: return record_value(node, frame);
    case Code::comprehension: {
      Trace* trace = frame.context.trace;
      const Temporarily outside(frame.context.trace, trace && trace->can_leave(node, frame) ? nullptr : trace);
      return comprehension_value(node, frame);
    }
    case Code::function: return make_closure(node, frame);
    case Code::field: return field_value(node, frame);
    case Code::local:
    case Code::pass_local:
    case Code::name: return put_together(held_at(node, frame));
    default:
      throw Error(Diagnostic{"`|` means \"given\", and belongs inside a question, as in P(a | b) or E(x | b)",
                             "for either of two conditions write `or`"});
  }
}

}  // namespace

Value evaluate_compound(const ir::Node& node, Frame& frame) {
  try {
    Value value = node.code == Code::chain         ? chain_value(node, frame)
                  : node.code == Code::comparison  ? comparison_value(node, frame)
                  : node.code == Code::call        ? evaluate_call(node, frame)
                  : node.code == Code::index       ? index_value(node, frame)
                  : node.code == Code::conditional ? conditional_value(node, frame)
                                                   : other_value(node, frame);
    if (const Array* array = value.boxed_array()) check_axis_count(array->shape.size());
    return value;
  } catch (Error& error) {
    if (!error.diagnostic.span && node.source) error.diagnostic.span = node.span();
    throw;
  }
}

std::optional<Value> value_named(ir::Name name, Home& home, Context& context) {
  const std::optional<Value> value = held_by_name(name, home, context);
  return value ? std::optional(put_together(*value)) : std::nullopt;
}

std::vector<Subscript> subscripts_of(const ir::Node& index, std::span<const Value> values) {
  std::vector<Subscript> subscripts;
  for (const ir::Node& written : index.arguments()) {
    subscripts.push_back(written.code == Code::whole_axis
                             ? Subscript()
                             : Subscript{values[subscripts.size()], written.source->is_written_range()});
  }
  return subscripts;
}

Value element_of(const Value& value, std::span<const Subscript> subscripts, std::string_view name, Context& context) {
  if (auto traced = context.trace ? context.trace->element_of(value, subscripts, name) : std::nullopt) return *traced;
  const auto* cells = value.object<Cells>();
  return cells ? cells->part(subscripts, name) : indexed(value, subscripts, name);
}

Value choose(const Value& test, const Value& yes, const Value& no, Context& context) {
  return lifted(context, {}, std::array{test, yes, no},
                [](std::span<const Value> x) { return chosen(x[0], x[1], x[2]); });
}

Value combined(Operator op, const Value& left, const Value& right, Context& context, const ir::Node* where) {
  const auto operation = [&](const Value& a, const Value& b) {
    if (auto traced = context.trace && op == Operator::range ? context.trace->range(a, b) : std::nullopt)
      return *traced;
    for (const Value* end : {&a, &b}) {
      if (op == Operator::range && where) check_settled(*end, "range", where->span(), context);
    }
    if (auto tied = compared_with_slack(op, a, b, context)) return *tied;
    return op == Operator::matrix_product ? matrix_product(a, b) : operate(op, a, b);
  };
  if (!context.prediction) return operation(left, right);
  const Operation::Kind kind = op == Operator::range                                 ? Operation::range
                               : op == Operator::add || op == Operator::subtract     ? Operation::shift
                               : op == Operator::divide                              ? Operation::division
                               : op > Operator::logical_and && op < Operator::member ? Operation::test
                                                                                     : Operation::other;
  return lifted(context, {kind, where}, std::array{left, right},
                [&](std::span<const Value> x) { return operation(x[0], x[1]); });
}

}  // namespace bmod
