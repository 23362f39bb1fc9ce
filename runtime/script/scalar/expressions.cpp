#include <algorithm>

#include "runtime/script/context.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/scalar/compiler.hpp"

namespace bmod {

const ScalarProgram::Local* ScalarCompiler::Frame::find(Symbol name) const {
  const auto found =
      std::find_if(locals.rbegin(), locals.rend(), [&](const Local& local) { return local.name == name; });
  return found == locals.rend() ? nullptr : &*found;
}

const ScalarProgram::Local* ScalarCompiler::Frame::find_array(const Expression& e) const {
  const Local* local = e.kind == Expression::Kind::name ? find(e.name) : nullptr;
  return local && !local->shape.empty() ? local : nullptr;
}

// Whether it is the same at every run: it reads no local name and no unknown, and calls no function of the user's.
bool ScalarCompiler::is_fixed(const Expression& e, const Frame& frame, bool may_read_locals) const {
  if (e.kind == Expression::Kind::field && e.name.text() == "sample") return false;
  if (e.kind != Expression::Kind::name)
    return std::ranges::all_of(e.operands,
                               [&](const Expression& operand) { return is_fixed(operand, frame, may_read_locals); });
  if (frame.find(e.name)) return may_read_locals;
  const Binding* outer = frame.scope->find(e.name);
  return !function_named(e.name, *frame.scope) && (!outer || (outer->whole().known() && !outer->value.object()));
}

ScalarCompiler::Slot ScalarCompiler::value(const Expression& e, Frame& frame) {
  using enum Expression::Kind;
  const Temporarily here(span_, &e.span);
  require(!frame.find_array(e));
  if (const Local* local = e.kind == name ? frame.find(e.name) : nullptr) return local->slot;
  if (e.kind == name || is_fixed(e, frame)) return slot_of(evaluate(e, *frame.scope));
  const auto operand = [&](std::size_t k) { return [&, k] { return value(e.operands[k], frame); }; };
  switch (e.kind) {
    case chain:
    case comparison: return chained(e, frame);
    case minus: return applied(Op::negate, operand(0)(), {});
    case negation: return truth_of(operand(0)(), true);
    case conditional: return either_of(jump_unless(e.operands[0], frame), operand(1), operand(2));
    case index: return element_of(e, frame);
    case call: return called(e, frame);
    default: throw NeedsEvaluator();
  }
}

ScalarCompiler::Jumps ScalarCompiler::jump_unless(const Expression& test, Frame& frame) {
  const bool is_conjunction = test.kind == Expression::Kind::chain &&
                              std::ranges::count(test.operators, Operator::logical_and) == std::ssize(test.operators);
  if (!is_conjunction) return jump_unless(value(test, frame));
  const Temporarily here(span_, &test.span);
  Jumps all;
  for (const Expression& operand : test.operands)
    std::ranges::copy(jump_unless(operand, frame), std::back_inserter(all));
  return all;
}

ScalarCompiler::Local ScalarCompiler::array_or_value(const Expression& e, Frame& frame) {
  if (const Local* array = frame.find_array(e)) return *array;
  if (!is_fixed(e, frame)) return {.slot = value(e, frame)};
  return slots_of(evaluate(e, *frame.scope).array(""));
}

ScalarCompiler::Slot ScalarCompiler::escaped(const Expression& e, Frame& frame, Element element) {
  require(is_fixed(e, frame, true));
  ScalarProgram::Escape escape{&e, frame.scope};
  Names read;
  add_mentions(e, read);
  for (const Symbol name : read) {
    if (const Local* local = frame.find(name)) escape.locals.push_back(*local);
  }
  const Slot result = new_slot(element);
  emit({Code::evaluate, {}, result.number, 0, static_cast<std::uint32_t>(program_.escapes.size())});
  program_.escapes.push_back(std::move(escape));
  return result;
}

// `use` gets the place in `array` of the element e. A subscript that is not among the labels goes to the evaluator,
// which says so.
ScalarCompiler::Slot ScalarCompiler::at_place(const Expression& e, const Local& array, Frame& frame,
                                              const std::function<Slot(Slot)>& use) {
  require(array.shape.size() == e.arguments().size() && std::ranges::all_of(array.shape, &Axis::is_plain));
  Slot place;
  Jumps strays;
  for (std::size_t k = 0; k < array.shape.size(); ++k) {
    const Slot index = value(e.arguments()[k], frame);
    require(index.element == Element::number && !e.arguments()[k].label);
    const auto length = static_cast<std::uint32_t>(array.shape[k].length());
    const std::size_t within = emit({Code::jump_if_within, {}, length, index.number});
    strays.push_back(emit({Code::jump}));
    land({within});
    place = k == 0 ? index
                   : applied(Op::add,
                             applied(Op::multiply, applied(Op::subtract, place, constant(1)), constant(length)), index);
  }
  const Slot result = use(place);
  const std::size_t end = emit({Code::jump});
  land(strays);
  copy(result, escaped(e, frame, result.element));
  land({end});
  return result;
}

ScalarCompiler::Slot ScalarCompiler::element_of(const Expression& e, Frame& frame) {
  const Local array = array_or_value(e.operands[0], frame);
  if (std::ranges::all_of(array.shape, &Axis::is_plain))
    return at_place(e, array, frame, [&](Slot place) { return loaded(array, place); });
  require(array.shape.size() == e.arguments().size());
  for (const Expression& subscript : e.arguments()) require(value(subscript, frame).element != Element::boolean);
  return escaped(e, frame, array.slot.element);
}

// A name cannot be assigned from another function, so the arguments need no copies.
ScalarCompiler::Slot ScalarCompiler::call_in_place(const Closure& function, const Expression& e, Frame& frame) {
  constexpr std::size_t most_depth = 6;
  require(frame.depth < most_depth && e.arguments().size() == function.parameters().size());
  Frame inner{.scope = &function.surroundings(), .result = new_slot(), .depth = frame.depth + 1};
  for (const Expression& argument : e.arguments()) {
    require(!argument.label);
    const Local given = array_or_value(argument, frame);
    inner.locals.push_back({function.parameters()[inner.locals.size()].label, given.slot, false, given.shape});
  }
  body(function, inner);
  return *inner.result;
}

ScalarCompiler::Slot ScalarCompiler::called(const Expression& e, Frame& frame) {
  const Symbol name = e.operands[0].name;
  require(e.operands[0].kind == Expression::Kind::name &&
          std::ranges::none_of(e.arguments(), [](const Expression& a) { return static_cast<bool>(a.label); }));
  if (const Value* function = function_named(name, *frame.scope)) {
    require(function->object<Closure>() && !function->object<Closure>()->is_simulator());
    return call_in_place(*function->object<Closure>(), e, frame);
  }
  const Builtin* builtin = frame.scope->context.natives.find(name).builtin;
  require(builtin && !e.arguments().empty());
  const bool picks_of_two = e.arguments().size() == 2 && (name.text() == "min" || name.text() == "max");
  if (picks_of_two || (builtin->op && std::ssize(e.arguments()) == arity(*builtin->op))) {
    const Slot first = value(e.arguments()[0], frame);
    return applied(picks_of_two ? name.text() == "min" ? Op::min : Op::max : *builtin->op, first,
                   e.arguments().size() == 2 ? value(e.arguments()[1], frame) : first);
  }
  const bool is_reduction =
      e.arguments().size() == 1 &&
      (name.text() == "len" || (builtin->kind == "Reductions" && !name.text().starts_with("arg")));
  require(is_reduction || (builtin->kind == "Elementwise" && name.text() != "text"));
  if (const Local* array = frame.find_array(e.arguments()[0]); array && name.text() == "len")
    return constant(static_cast<double>(array->shape[0].length()));
  for (const Expression& argument : is_reduction ? std::span<const Expression>() : e.arguments())
    value(argument, frame);
  return escaped(e, frame, Element::number);
}

ScalarCompiler::Slot ScalarCompiler::chained(const Expression& e, Frame& frame) {
  Slot left = value(e.operands[0], frame), result = left;
  if (e.operators == std::vector{Operator::member}) return escaped(e, frame, Element::boolean);
  for (std::size_t k = 0; k < e.operators.size(); ++k) {
    const Operator op = e.operators[k];
    const auto truth = [&] { return truth_of(value(e.operands[k + 1], frame), false); };
    const auto settled = [&] { return new_slot(Element::boolean, op == Operator::logical_and ? 0 : 1); };
    if (op <= Operator::logical_and) {
      const Jumps unless = jump_unless(result);
      result = op == Operator::logical_and ? either_of(unless, truth, settled) : either_of(unless, settled, truth);
      continue;
    }
    require(op != Operator::member && op != Operator::range && op != Operator::matrix_product);
    const auto [operation, swaps] = operation_of(op);
    const Slot before = e.kind == Expression::Kind::chain ? result : left, next = value(e.operands[k + 1], frame);
    const Slot step = swaps ? applied(operation, next, before) : applied(operation, before, next);
    result = e.kind == Expression::Kind::chain || k == 0 ? step : applied(Op::logical_and, result, step);
    left = next;
  }
  return result;
}

}  // namespace bmod
