// Calls: of the user's functions, and of the rows of the tables.
#include <algorithm>
#include <array>

#include "runtime/script/context.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/futures.hpp"
#include "runtime/script/replay.hpp"

namespace bmod {
namespace {

Argument argument_of(const Expression& expression, Value value) {
  return {std::move(value), expression.label ? expression.label.text() : std::string(), expression.span};
}

Value call_with_values(const Native& native, const Arguments& arguments, Context& context,
                       const Argument* given = nullptr) {
  if (native.builtin) return native.builtin->call(arguments.bind(native.builtin->signature));
  if (native.distribution) return native.distribution->make(arguments, context.inference.rng);
  if (context.calls.point) {
    throw Error("`{}` cannot be asked in a simulator, or in a function whose loops depend on unknowns",
                native.question->name())
        .hint("give the answer a name outside the function");
  }
  context.calls.timed_from.reset();  // inference has a time limit of its own
  return native.question->ask({context.inference, arguments.bind(native.question->signature), given});
}

Value ask(const Native& native, const Expression& call, Scope& scope) {
  const Question& question = *native.question;
  Arguments arguments{};
  arguments.span = call.span;
  std::optional<Argument> given;
  for (const Expression& argument : call.arguments()) {
    if (argument.kind == Expression::Kind::given && question.takes_condition && !given) {
      arguments.list.push_back(argument_of(argument.operands[0], evaluate(argument.operands[0], scope)));
      given = argument_of(argument.operands[1], evaluate(argument.operands[1], scope));
      continue;
    }
    const bool compares = question.takes_condition && argument.label && scope.find(argument.label) &&
                          &argument == call.arguments().data();
    if (compares && question.signature.find("(" + argument.label.text() + ",") == std::string_view::npos) {
      throw Error("`=` names an argument, and `{}` has none called `{}`", question.name(), argument.label.text())
          .hint("write `{} == {}` to compare them", argument.label.text(), argument.span.text())
          .at(argument.span);
    }
    const bool is_first_parameter =
        question.signature.substr(question.name().size() + 1).starts_with(question.data_parameter);
    const bool names_data = !question.data_parameter.empty() &&
                            (argument.label ? argument.label.text() == question.data_parameter : is_first_parameter);
    arguments.list.push_back(
        argument_of(argument, names_data ? observed_data(argument, scope) : evaluate(argument, scope)));
  }
  return call_with_values(native, arguments, scope.context, given ? &*given : nullptr);
}

// An operation on single known numbers needs no graph.
std::optional<Value> quick_result(const Builtin& builtin, std::span<const Value> values) {
  if (!builtin.op || std::ssize(values) != arity(*builtin.op)) return std::nullopt;
  const auto is_number = [](const Value& value) { return value.scalar() && value.scalar()->element != Element::text; };
  if (!std::ranges::all_of(values, is_number)) return std::nullopt;
  return apply(*builtin.op, values.front().scalar()->value, values.back().scalar()->value);
}

Value call_builtin(const Native& native, const Expression& call, Scope& scope) {
  const std::span<const Expression> written_arguments = call.arguments();
  const std::size_t count = written_arguments.size();
  Arguments arguments;
  if (native.builtin->op && (count == 1 || count == 2) && !written_arguments.back().label &&
      !written_arguments[0].label) {
    const std::array values{evaluate(written_arguments[0], scope),
                            count == 2 ? evaluate(written_arguments[1], scope) : Value()};
    if (auto result = quick_result(*native.builtin, std::span(values).first(count))) return std::move(*result);
    for (std::size_t k = 0; k < count; ++k) arguments.list.push_back(argument_of(written_arguments[k], values[k]));
    arguments.span = call.span;
  } else {
    const bool looks_for_gaps = native.builtin->name() == "is_missing" || native.builtin->name() == "drop_missing";
    const Temporarily as_given(scope.context.sees_gaps, looks_for_gaps || scope.context.sees_gaps);
    arguments = evaluate_arguments(call, scope);
  }
  if (Replay* replay = scope.context.replay) return replay->call(*native.builtin, arguments, scope);
  return call_with_values(native, arguments, scope.context);
}

Value call_value(const Value& callee, const Expression& call, Scope& scope) {
  const auto* function = callee.object<Function>();
  if (!function) throw Error("`{}` is {}, so it cannot be called", call.operands[0].span.text(), callee.describe());
  const Arguments arguments = evaluate_arguments(call, scope);
  Replay* replay = scope.context.replay;
  if (!replay) return function->call(arguments);
  const Temporarily inside(replay->callers, replay->callers.with(call.span, scope));
  return function->call(arguments);
}

}  // namespace

Arguments evaluate_arguments(const Expression& call, Scope& scope) {
  Arguments arguments;
  arguments.span = call.span;
  arguments.list.reserve(call.arguments().size());
  for (const Expression& argument : call.arguments())
    arguments.list.push_back(argument_of(argument, evaluate(argument, scope)));
  return arguments;
}

const Value* function_named(Symbol name, Scope& scope) {
  for (Scope* outer = &scope; outer != nullptr; outer = outer->parent) {
    if (const Binding* function = outer->find_here(name.as_function())) return &function->value;
    if (const Binding* value = outer->find_here(name); value && value->value.object<Function>()) return &value->value;
  }
  return nullptr;
}

std::optional<Value> function_value(Symbol name, Scope& scope) {
  if (const Value* function = function_named(name, scope)) return *function;
  const Native native = scope.context.natives.find(name);
  if (!native || native.form) return std::nullopt;
  return Value::function([native, &context = scope.context](const Arguments& arguments) {
    if (native.builtin && context.replay) return context.replay->call(*native.builtin, arguments, *context.script);
    return call_with_values(native, arguments, context);
  });
}

Value evaluate_call(const Expression& call, Scope& scope) {
  const Expression& callee = call.operands[0];
  if (callee.kind != Expression::Kind::name) return call_value(evaluate(callee, scope), call, scope);
  if (const Value* function = function_named(callee.name, scope)) return call_value(Value(*function), call, scope);
  const Native native = scope.context.natives.find(callee.name);
  if (native.builtin) return call_builtin(native, call, scope);
  if (native.question) return ask(native, call, scope);
  if (native.form) return native.form->call(call, scope);
  if (!native) throw undefined_name(callee.name, scope, true).at(callee.span);
  return call_with_values(native, evaluate_arguments(call, scope), scope.context);
}

}  // namespace bmod
