// From a function's syntax to a ScalarProgram. Calls of other functions are written out in place.
#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/script/context.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/scalar_program.hpp"

namespace bmod {
namespace {

class ScalarCompiler {
  using Slot = ScalarProgram::Slot;
  using Code = ScalarProgram::Code;

 public:
  struct NeedsEvaluator {};

  ScalarCompiler(std::span<const Expr> inputs, const Value& example) : inputs_(inputs), example_(example) {
    program_.slots.resize(inputs.size() + (example.record() ? example.record()->values.size() : 1));
  }

  ScalarProgram compile(const Closure& function, const Arguments& arguments) && {
    Scope given(Scope::Kind::call, function.surroundings());
    bind_parameters(function.name(), function.parameters(), arguments, given);
    Frame frame{&function.surroundings().context.add_scope(Scope::Kind::replay, &function.surroundings(), 0)};
    for (const Binding& parameter : given.bindings()) {
      if (parameter.value.known() && !parameter.value.scalar()) frame.scope->bind(parameter);
      if (!parameter.value.known() || parameter.value.scalar())
        frame.locals.push_back({parameter.name, slot_of(parameter.value)});
    }
    span_ = &function.span();
    body(function, frame);
    emit({Code::stop});
    return std::move(program_);
  }

 private:
  struct Local {
    Symbol name;
    Slot slot;
    bool is_variable = false;
  };
  struct Frame {
    Scope* scope;
    std::vector<Local> locals;
    std::optional<Slot> result;  // of a call that is written out in place
    std::vector<std::size_t> returns;
    std::size_t depth = 0;
  };

  static void require(bool condition) {
    if (!condition) throw NeedsEvaluator();
  }
  static bool is_text(Slot slot) { return slot.element == Element::text; }
  static const Local* local_named(Symbol name, const Frame& frame) {
    const auto found = std::find_if(frame.locals.rbegin(), frame.locals.rend(),
                                    [&](const Local& local) { return local.name == name; });
    return found == frame.locals.rend() ? nullptr : &*found;
  }

  Slot new_slot(Element element = Element::number, double value = 0) {
    program_.slots.push_back(value);
    return {static_cast<std::uint32_t>(program_.slots.size() - 1), element};
  }

  Slot slot_of(const Value& value) {
    require(value.is_array_like() && value.array("").shape.empty());
    const Array single = value.array("");
    if (single.data.known()) require(!std::isnan(single.data.value()));
    if (single.data.known()) return new_slot(single.element, single.data.value());
    const auto input = std::ranges::find(inputs_, single.data.key(), &Expr::key);
    require(input != inputs_.end());
    return {static_cast<std::uint32_t>(input - inputs_.begin()), single.element};
  }

  std::size_t emit(ScalarProgram::Instruction instruction) {
    constexpr std::size_t most_instructions = 100'000;
    require(program_.instructions.size() < most_instructions);
    instruction.span = span_;
    program_.instructions.push_back(instruction);
    return program_.instructions.size() - 1;
  }
  void land(std::size_t jump) { program_.instructions[jump].b = program_.instructions.size(); }
  void copy(Slot to, Slot from) {
    require(is_text(to) == is_text(from));
    emit({Code::copy, {}, to.number, from.number});
  }
  std::size_t jump_unless(Slot test) {
    require(!is_text(test));
    return emit({Code::jump_unless, {}, 0, test.number});
  }

  Slot applied(Op op, Slot a, Slot b) {
    require(op == Op::equal || op == Op::not_equal ? is_text(a) == is_text(b) : !is_text(a) && !is_text(b));
    constexpr std::array quick{Op::add, Op::subtract, Op::multiply, Op::less, Op::less_equal, Op::equal};
    const Slot result = new_slot(is_comparison(op) || is_logical(op) ? Element::boolean : Element::number);
    emit(
        {static_cast<Code>(1 + (std::ranges::find(quick, op) - quick.begin())), op, result.number, a.number, b.number});
    return result;
  }

  Slot operated(Operator op, Slot a, Slot b) {
    require(op != Operator::member && op != Operator::range && op != Operator::matrix_product);
    const auto [operation, swaps] = operation_of(op);
    return swaps ? applied(operation, b, a) : applied(operation, a, b);
  }

  // `if test then yes() else no()`
  template <typename Yes, typename No>
  Slot either_of(Slot test, Yes yes, No no) {
    const std::size_t skip = jump_unless(test);
    const Slot first = yes(), result = new_slot(first.element);
    copy(result, first);
    const std::size_t end = emit({Code::jump});
    land(skip);
    copy(result, no());
    land(end);
    return result;
  }

  // Whether it is the same at every run: it reads no local name and no unknown, and calls no function of the user's.
  bool is_fixed(const Expression& e, Frame& frame, bool may_read_locals = false) const {
    if (e.kind == Expression::Kind::field && e.name.text() == "sample") return false;
    if (e.kind != Expression::Kind::name)
      return std::ranges::all_of(e.operands,
                                 [&](const Expression& operand) { return is_fixed(operand, frame, may_read_locals); });
    if (local_named(e.name, frame)) return may_read_locals;
    const Binding* outer = frame.scope->find(e.name);
    return !function_named(e.name, *frame.scope) && (!outer || (outer->whole().known() && !outer->value.object()));
  }

  Slot escaped(const Expression& e, Frame& frame, Element element, const Array* table = nullptr, Slot index = {}) {
    require(is_fixed(e, frame, true));
    ScalarProgram::Escape escape{&e, frame.scope};
    Names read;
    add_mentions(e, read);
    for (const Symbol name : read) {
      if (const Local* local = local_named(name, frame)) escape.locals.emplace_back(name, local->slot);
    }
    if (table) escape.table = table->data->values;
    const Slot result = new_slot(element);
    emit({table ? Code::look_up : Code::evaluate,
          {},
          result.number,
          index.number,
          static_cast<std::uint32_t>(program_.escapes.size())});
    program_.escapes.push_back(std::move(escape));
    return result;
  }

  Slot element_of(const Expression& e, Frame& frame) {
    require(is_fixed(e.operands[0], frame));
    const Array array = evaluate(e.operands[0], *frame.scope).array("");
    require(array.shape.size() == e.arguments().size() &&
            std::ranges::none_of(array.data.values(), [](double x) { return std::isnan(x); }));
    Slot index;
    for (const Expression& subscript : e.arguments())
      require((index = value(subscript, frame)).element != Element::boolean);
    return escaped(e, frame, array.element, array.shape.size() == 1 && array.shape[0].is_plain() ? &array : nullptr,
                   index);
  }

  Slot call_in_place(const Closure& function, const Expression& e, Frame& frame) {
    constexpr std::size_t most_depth = 6;
    require(frame.depth < most_depth && e.arguments().size() == function.parameters().size());
    Frame inner{.scope = &function.surroundings(), .result = new_slot(), .depth = frame.depth + 1};
    for (const Expression& argument : e.arguments()) {
      require(!argument.label);
      inner.locals.push_back({function.parameters()[inner.locals.size()].label, value(argument, frame)});
    }
    body(function, inner);
    return *inner.result;
  }

  Slot called(const Expression& e, Frame& frame) {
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
        e.arguments().size() == 1 && builtin->kind == "Reductions" && !name.text().starts_with("arg");
    require(is_reduction || (builtin->kind == "Elementwise" && name.text() != "text"));
    for (const Expression& argument : is_reduction ? std::span<const Expression>() : e.arguments())
      value(argument, frame);
    return escaped(e, frame, Element::number);
  }

  Slot chained(const Expression& e, Frame& frame) {
    Slot left = value(e.operands[0], frame), result = left;
    if (e.operators == std::vector{Operator::member}) return escaped(e, frame, Element::boolean);
    for (std::size_t k = 0; k < e.operators.size(); ++k) {
      const Operator op = e.operators[k];
      const auto right = [&] { return value(e.operands[k + 1], frame); };
      const auto truth = [&] {
        return either_of(
            right(), [&] { return new_slot(Element::boolean, 1); }, [&] { return new_slot(Element::boolean, 0); });
      };
      const auto so_far = [&] { return result; };
      if (op <= Operator::logical_and) {
        result = op == Operator::logical_and ? either_of(result, truth, so_far) : either_of(result, so_far, truth);
        continue;
      }
      const Slot next = right(), step = operated(op, e.kind == Expression::Kind::chain ? result : left, next);
      result = e.kind == Expression::Kind::chain || k == 0 ? step : applied(Op::logical_and, result, step);
      left = next;
    }
    return result;
  }

  Slot value(const Expression& e, Frame& frame) {
    using enum Expression::Kind;
    const Temporarily here(span_, &e.span);
    if (const Local* local = e.kind == name ? local_named(e.name, frame) : nullptr) return local->slot;
    if (e.kind == name || is_fixed(e, frame)) return slot_of(evaluate(e, *frame.scope));
    const auto operand = [&](std::size_t k) { return [&, k] { return value(e.operands[k], frame); }; };
    switch (e.kind) {
      case chain:
      case comparison: return chained(e, frame);
      case minus: return applied(Op::negate, operand(0)(), {});
      case negation:
        return either_of(
            operand(0)(), [&] { return new_slot(Element::boolean, 0); }, [&] { return new_slot(Element::boolean, 1); });
      case conditional: return either_of(operand(0)(), operand(1), operand(2));
      case index: return element_of(e, frame);
      case call: return called(e, frame);
      default: throw NeedsEvaluator();
    }
  }

  Slot drawn(const Statement& statement, Frame& frame) {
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
    const Slot result = new_slot(is_one_distribution ? distribution_in(fixed).element : Element::number);
    emit({Code::draw, {}, result.number, 0, static_cast<std::uint32_t>(program_.draws.size())});
    program_.draws.push_back(std::move(draw));
    return result;
  }

  void assign(Symbol name, Slot from, bool is_new_variable, Frame& frame) {
    const Local* old = is_new_variable ? nullptr : local_named(name, frame);
    require(!old || old->is_variable);
    copy(old ? old->slot : frame.locals.emplace_back(Local{name, new_slot(from.element), is_new_variable}).slot, from);
  }

  void give_back(const Expression& e, Frame& frame) {
    const Record* fields = frame.result ? nullptr : example_.record();
    require(!fields || (e.kind == Expression::Kind::record && e.operands.size() == fields->names.size()));
    for (std::size_t k = 0; k < (fields ? fields->names.size() : 1); ++k) {
      require(!fields || e.operands[k].label.text() == fields->names[k]);
      const Slot from = value(fields ? e.operands[k] : e, frame);
      if (frame.result && frame.returns.empty()) frame.result->element = from.element;
      copy(frame.result.value_or(Slot{static_cast<std::uint32_t>(inputs_.size() + k), from.element}), from);
    }
    frame.returns.push_back(emit({Code::jump}));
  }

  // `test` says whether to go on, and `advance` ends each pass.
  template <typename Test, typename Advance>
  void repeat(std::span<const Statement> statements, Frame& frame, Test test, Advance advance) {
    const auto top = static_cast<std::uint32_t>(program_.instructions.size());
    const std::size_t exit = jump_unless(test());
    block(statements, frame);
    advance();
    emit({Code::repeat, {}, 0, 0, top});
    land(exit);
  }

  void count_through(const Statement& loop, Frame& frame) {
    const Expression& range = loop.parts[0];
    require(range.is_written_range());
    const Slot index = new_slot(), last = new_slot();
    copy(index, value(range.operands[0], frame));
    copy(last, value(range.operands[1], frame));
    // Ends that are not whole are left to the evaluator, which says so.
    const Slot ends =
        applied(Op::add, applied(Op::modulo, index, new_slot({}, 1)), applied(Op::modulo, last, new_slot({}, 1)));
    const std::size_t are_whole = jump_unless(applied(Op::not_equal, ends, new_slot({}, 0)));
    escaped(range, frame, Element::number);
    land(are_whole);
    frame.locals.push_back({loop.name, index});
    repeat(
        loop.body, frame, [&] { return applied(Op::less_equal, index, last); },
        [&] { copy(index, applied(Op::add, index, new_slot({}, 1))); });
    frame.locals.pop_back();
  }

  void branch_on(const Statement& statement, Frame& frame) {
    const std::size_t skip = jump_unless(value(statement.parts[0], frame));
    block(statement.body, frame);
    const std::size_t end = statement.otherwise.empty() ? skip : emit({Code::jump});
    land(skip);
    block(statement.otherwise, frame);
    land(end);
  }

  void block(std::span<const Statement> statements, Frame& frame) {
    using enum Statement::Kind;
    const std::size_t names = frame.locals.size();
    for (const Statement& statement : statements) {
      span_ = &statement.span;
      require((statement.kind != definition && statement.kind != prior) ||
              statement.parts[0].kind == Expression::Kind::name);
      switch (statement.kind) {
        case definition: assign(statement.parts[0].name, value(statement.parts[1], frame), false, frame); break;
        case prior: assign(statement.parts[0].name, drawn(statement, frame), false, frame); break;
        case variable: assign(statement.name, value(statement.parts[0], frame), true, frame); break;
        case branch: branch_on(statement, frame); break;
        case repetition:
          repeat(
              statement.body, frame, [&] { return value(statement.parts[0], frame); }, [] {});
          break;
        case loop: count_through(statement, frame); break;
        case result: give_back(statement.parts[0], frame); break;
        default: throw NeedsEvaluator();
      }
    }
    frame.locals.resize(names);
  }

  void body(const Closure& function, Frame& frame) {
    function.only_expression() ? give_back(*function.only_expression(), frame) : block(function.block(), frame);
    span_ = &function.span();
    emit({Code::fail});
    for (const std::size_t jump : frame.returns) land(jump);
  }

  std::span<const Expr> inputs_;
  const Value& example_;
  ScalarProgram program_;
  const Span* span_ = nullptr;
};

}  // namespace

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

}  // namespace bmod
