#include <algorithm>

#include "runtime/script/contents.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/scalar/compiler.hpp"

namespace bmod {

std::optional<ScalarProgram> ScalarProgram::compile(const Closure& function, const Arguments& arguments,
                                                    std::span<const Expr> inputs, const Value& example) {
  try {
    return ScalarCompiler(inputs, example).compile(function, arguments);
  } catch (const ScalarCompiler::NeedsEvaluator&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // a fault in a branch that may never run
  }
}

ScalarCompiler::ScalarCompiler(std::span<const Expr> inputs, const Value& example)
    : inputs_(inputs), example_(example) {
  std::size_t results = 0;
  for (const Expr& e : expressions_in(example)) results += e.size();
  program_.slots.resize(inputs.size() + results);
}

ScalarProgram ScalarCompiler::compile(const Closure& function, const Arguments& arguments) && {
  Scope given(Scope::Kind::call, function.surroundings());
  bind_parameters(function.name(), function.parameters(), arguments, given);
  Frame frame{&function.surroundings().context.add_scope(Scope::Kind::replay, &function.surroundings(), 0)};
  for (const Binding& parameter : given.bindings()) {
    if (parameter.value.known()) {
      frame.scope->bind(parameter);
    } else {
      frame.locals.push_back({parameter.name, slot_of(parameter.value)});
    }
  }
  span_ = &function.span();
  body(function, frame);
  emit({Code::stop});
  return std::move(program_);
}

ScalarCompiler::Slot ScalarCompiler::drawn(const Statement& statement, Frame& frame) {
  const Expression& source = statement.parts[1];
  require(source.kind == Expression::Kind::call && source.operands[0].kind == Expression::Kind::name);
  if (const Value* function = function_named(source.operands[0].name, *frame.scope)) {
    require(function->object<Closure>() && function->object<Closure>()->is_simulator());
    return call_in_place(*function->object<Closure>(), source, frame);
  }
  ScalarProgram::Draw draw{frame.scope->context.natives.find(source.operands[0].name).distribution, &statement};
  require(draw.entry && source.arguments().size() <= Drawing::most_arguments);
  const bool is_one_distribution = is_fixed(source, frame);
  for (const Expression& argument : source.arguments()) {
    if (!is_one_distribution) draw.varying.emplace_back(draw.arguments.size(), value(argument, frame));
    draw.arguments.push_back(is_one_distribution ? evaluate(argument, *frame.scope) : Value());
  }
  const Value fixed = is_one_distribution ? evaluate(source, *frame.scope) : Value();
  require(is_one_distribution ? distribution_in(fixed).shape().empty()
                              : draw.entry->kind != "Vectors" && draw.entry->kind != "Matrices");
  if (is_one_distribution) draw.prints = fingerprints_of(draw.arguments);
  draw.takes_numbers =
      !is_one_distribution && std::ranges::none_of(draw.varying, is_text, &std::pair<std::size_t, Slot>::second);
  program_.draws.push_back(std::move(draw));
  return computed({Code::draw, {}, 0, 0, static_cast<std::uint32_t>(program_.draws.size() - 1)},
                  is_one_distribution ? distribution_in(fixed).element : Element::number);
}

void ScalarCompiler::declare(Symbol name, const Local& from, bool is_variable, Frame& frame) {
  const Array blank{Expr(std::vector<double>(size_of(from.shape))), from.shape, from.slot.element};
  const Slot first = slots_of(blank).slot;
  copy(first, from.slot, size_of(from.shape));
  frame.locals.push_back({name, first, is_variable, from.shape});
}

void ScalarCompiler::assign(const Expression& target, const Local& from, Frame& frame) {
  const bool is_whole = target.kind == Expression::Kind::name;
  require(is_whole || target.kind == Expression::Kind::index);
  const Local* found = is_whole ? frame.find(target.name) : frame.find_array(target.operands[0]);
  if (is_whole && !found) {
    require(frame.result || !frame.scope->find_here(target.name));  // a parameter, which the evaluator refuses
    return declare(target.name, from, false, frame);
  }
  require(found && found->is_variable);
  const Local variable = *found;
  // Escapes see an array as it was declared, and a mask is not a list of positions.
  require(variable.shape.empty() || variable.slot.element == from.slot.element ||
          (variable.slot.element == Element::number && !is_text(from.slot)));
  if (is_whole) {
    const auto is_plain = [](const Shape& shape) { return std::ranges::all_of(shape, &Axis::is_plain); };
    require(same_lengths(variable.shape, from.shape) && is_plain(variable.shape) && is_plain(from.shape));
    return copy(variable.slot, from.slot, size_of(from.shape));
  }
  require(from.shape.empty());
  at_place(target, variable, frame, [&](Slot place) {
    emit({Code::store, {}, variable.slot.number, from.slot.number, place.number});
    return new_slot(variable.slot.element);
  });
}

void ScalarCompiler::give_back(const Expression& e, Frame& frame) {
  if (frame.result) {
    const Slot from = value(e, frame);
    if (frame.returns.empty()) frame.result->element = from.element;
    copy(*frame.result, from);
  } else {
    const Record* fields = example_.record();
    require(!fields || (e.kind == Expression::Kind::record && e.operands.size() == fields->names.size()));
    auto next = static_cast<std::uint32_t>(inputs_.size());
    for (std::size_t k = 0; k < (fields ? fields->names.size() : 1); ++k) {
      require(!fields || e.operands[k].label.text() == fields->names[k]);
      const Local from = array_or_value(fields ? e.operands[k] : e, frame);
      require(same_lengths(from.shape, (fields ? fields->values[k] : example_).array("").shape));
      copy({next, from.slot.element}, from.slot, size_of(from.shape));
      next += size_of(from.shape);
    }
  }
  frame.returns.push_back(emit({Code::jump}));
}

void ScalarCompiler::repeat(const std::function<Jumps()>& test, const std::function<void()>& pass) {
  const auto top = static_cast<std::uint32_t>(program_.instructions.size());
  const Jumps exit = test();
  pass();
  emit({Code::repeat, {}, 0, 0, top});
  land(exit);
}

void ScalarCompiler::count_through(Slot first, Slot last, const std::function<void(Slot)>& pass) {
  const Slot index = new_slot(), end = new_slot();
  copy(index, first);
  copy(end, last);
  repeat([&] { return jump_unless(applied(Op::less_equal, index, end)); },
         [&] {
           pass(index);
           emit({Code::add, {}, index.number, index.number, constant(1).number});
         });
}

void ScalarCompiler::loop_over(const Statement& loop, Frame& frame) {
  const Expression& set = loop.parts[0];
  const auto pass = [&](Slot item) {
    frame.locals.push_back({loop.name, item});
    block(loop.body, frame);
    frame.locals.pop_back();
  };
  if (!set.is_written_range()) {
    require(is_fixed(set, frame));
    const Local items = array_or_value(set, frame);
    require(items.shape.size() == 1);
    return count_through(constant(1), constant(static_cast<double>(items.shape[0].length())),
                         [&](Slot place) { pass(loaded(items, place)); });
  }
  const Slot first = value(set.operands[0], frame), last = value(set.operands[1], frame);
  // Ends that are not whole are left to the evaluator, which says so.
  const Slot rests = applied(Op::add, applied(Op::modulo, first, constant(1)), applied(Op::modulo, last, constant(1)));
  const Jumps are_whole = jump_unless(applied(Op::not_equal, rests, constant(0)));
  escaped(set, frame, Element::number);
  land(are_whole);
  count_through(first, last, pass);
}

void ScalarCompiler::branch_on(const Statement& statement, Frame& frame) {
  const Jumps skip = jump_unless(statement.parts[0], frame);
  block(statement.body, frame);
  const Jumps end = statement.otherwise.empty() ? Jumps() : Jumps{emit({Code::jump})};
  land(skip);
  block(statement.otherwise, frame);
  land(end);
}

void ScalarCompiler::block(std::span<const Statement> statements, Frame& frame) {
  using enum Statement::Kind;
  const std::size_t names = frame.locals.size();
  for (const Statement& statement : statements) {
    span_ = &statement.span;
    fresh_.reset();
    const std::span<const Expression> parts = statement.parts;
    switch (statement.kind) {
      case definition: assign(parts[0], array_or_value(parts[1], frame), frame); break;
      case prior: assign(parts[0], {.slot = drawn(statement, frame)}, frame); break;
      case variable: declare(statement.name, array_or_value(parts[0], frame), true, frame); break;
      case branch: branch_on(statement, frame); break;
      case repetition:
        repeat([&] { return jump_unless(parts[0], frame); }, [&] { block(statement.body, frame); });
        break;
      case loop: loop_over(statement, frame); break;
      case result: give_back(parts[0], frame); break;
      default: throw NeedsEvaluator();
    }
  }
  frame.locals.resize(names);
}

void ScalarCompiler::body(const Closure& function, Frame& frame) {
  fresh_.reset();
  function.only_expression() ? give_back(*function.only_expression(), frame) : block(function.block(), frame);
  span_ = &function.span();
  emit({Code::fail});
  land(frame.returns);
}

}  // namespace bmod
