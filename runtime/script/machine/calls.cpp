// Calls: of the user's functions, and of the rows of the tables.
#include <algorithm>
#include <array>

#include "runtime/query/solution/worksheet.hpp"
#include "runtime/script/loops/trace.hpp"
#include "runtime/script/machine/closure.hpp"
#include "runtime/script/machine/estimates.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/machine/numbers.hpp"
#include "runtime/script/predict/futures.hpp"
#include "runtime/script/predict/prediction.hpp"

namespace bmod {
namespace {

Argument argument_of(const ir::Node& node, Value value) { return {std::move(value), node.label(), node.span()}; }

Arguments with_values(Arguments arguments, std::span<const Value> values) {
  for (std::size_t k = 0; k < arguments.list.size(); ++k) arguments.list[k].value = values[k];
  return arguments;
}

// Within `predict`, the call is made on each side of the arguments, and of `callee` if that is given.
template <typename Call>
Value lifted_call(Context& context, const Operation& how, const Arguments& arguments, const Value& callee, Call call) {
  if (!context.prediction) return call(arguments, callee);
  std::vector<Value> values;
  for (const Argument& argument : arguments.list) values.push_back(argument.value);
  values.push_back(callee);
  return lifted(context, how, values,
                [&](std::span<const Value> x) { return call(with_values(arguments, x), x.back()); });
}

Value call_builtin(const Builtin& builtin, const Arguments& arguments, Context& context, const ir::Node* where) {
  const bool picks_of_two = builtin.reduces && arguments.list.size() == 2 && arguments.list[1].name.empty();
  Operation how{picks_of_two ? Operation::shift : Operation::other, where};
  how.is_reduction = builtin.kind == "Reductions";
  how.is_sum = builtin.reduces == Op::add && !builtin.averages;
  how.ties_rows = builtin.ties_rows;
  how.accumulates = builtin.accumulates;
  how.reads_only_axes = builtin.reads_only_axes;
  if (context.prediction && builtin.given_fit) {
    how.given_fit = [&](std::span<const Value> values, std::span<const Value> fitted) {
      const Arguments now = with_values(arguments, values), then = with_values(arguments, fitted);
      return builtin.given_fit(now.bind(builtin.signature), then.bind(builtin.signature));
    };
  }
  return lifted_call(context, how, arguments, {}, [&](const Arguments& given, const Value& /*none*/) {
    if (context.trace) return context.trace->call(builtin, given);
    const auto call = [&](const Arguments& some) { return builtin.call(some.bind(builtin.signature)); };
    return builtin.reads_only_axes ? call(given) : with_errors_kept(call(given), given, call, context);
  });
}

Value ask(const Question& question, Arguments arguments, std::optional<Argument> given, Context& context) {
  if (context.trace) throw Untraceable{};
  if (context.calls.is_on_numbers) {
    throw Error("`{}` cannot be asked in a simulator, or in a function whose loops depend on unknowns", question.name())
        .hint("give the answer a name outside the function");
  }
  context.calls.timed_from.reset();  // inference has a time limit of its own
  return lifted_call(context, {}, arguments, given ? given->value : Value(),
                     [&](const Arguments& asked, const Value& event) {
                       const AsFitted as_fitted(context);
                       if (given) given->value = event;
                       const Bound bound = asked.bind(question.signature);
                       const QuestionCall call{context.inference, bound, given ? &*given : nullptr};
                       Value answer = question.ask(call);
                       if (context.inference.worksheet) note_question(question, call, asked.span, answer);
                       return answer;
                     });
}

Value ask(const Question& question, const ir::Node& call, Frame& frame) {
  Arguments arguments{};
  arguments.span = call.span();
  std::optional<Argument> given;
  for (const ir::Node& argument : call.arguments()) {
    const std::string& label = argument.label();
    if (argument.code == ir::Node::Code::given && question.takes_condition && !given) {
      arguments.list.push_back(argument_of(argument.operands[0], evaluate(argument.operands[0], frame)));
      given = argument_of(argument.operands[1], evaluate(argument.operands[1], frame));
      continue;
    }
    const bool compares = question.takes_condition && !label.empty() && arguments.list.empty() &&
                          frame.home.find(frame.context.names[label]);
    if (compares && question.signature.find("(" + label + ",") == std::string_view::npos) {
      throw Error("`=` names an argument, and `{}` has none called `{}`", question.name(), label)
          .hint("write `{} == {}` to compare them", label, argument.span().text())
          .at(argument.span());
    }
    const bool is_first_parameter =
        question.signature.substr(question.name().size() + 1).starts_with(question.data_parameter);
    const bool names_data =
        !question.data_parameter.empty() && (label.empty() ? is_first_parameter : label == question.data_parameter);
    arguments.list.push_back(
        argument_of(argument, names_data ? observed_data(argument, frame) : evaluate(argument, frame)));
  }
  return ask(question, std::move(arguments), std::move(given), frame.context);
}

Value call_builtin(const Builtin& builtin, const ir::Node& call, Frame& frame) {
  const std::span<const ir::Node> nodes = call.arguments();
  if ((!builtin.op && !builtin.reduces) || nodes.empty() || nodes.size() > 2 || !nodes[0].label().empty() ||
      !nodes.back().label().empty()) {
    const Temporarily as_given(frame.context.sees_gaps,
                               frame.context.sees_gaps || builtin.reads == Builtin::Reads::gaps);
    return call_builtin(builtin, evaluate_arguments(nodes, call.span(), frame), frame.context, &call);
  }
  const std::array values{evaluate(nodes[0], frame), nodes.size() == 2 ? evaluate(nodes[1], frame) : Value()};
  if (const Scalar result = builtin_number(builtin, std::span(values).first(nodes.size()), frame.context.calls);
      is_number(result))
    return result;
  Arguments arguments;
  for (std::size_t k = 0; k < nodes.size(); ++k) arguments.list.push_back(argument_of(nodes[k], values[k]));
  arguments.span = call.span();
  return call_builtin(builtin, arguments, frame.context, &call);
}

Value call_value(const Value& callee, const ir::Node& call, Frame& frame) {
  if (const auto* closure = callee.object<Closure>()) return closure->call(call, frame);
  const Arguments arguments = evaluate_arguments(call.arguments(), call.span(), frame);
  if (const auto* row = callee.object<NativeValue>()) return row->call(arguments);
  return lifted_call(
      frame.context, {.node = &call}, arguments, callee, [&](const Arguments& given, const Value& value) {
        if (const auto* function = value.object<Function>()) return function->call(given);
        throw Error("`{}` is {}, so it cannot be called", call.operands[0].span().text(), value.describe());
      });
}

bool can_be_called(const Value& value) {
  const auto* sides = value.object<Sides>();
  return (sides ? (*sides)[Side::kept] : value).object<Function>() != nullptr;
}

}  // namespace

Value NativeValue::call(const Arguments& arguments) const {
  if (row.builtin) return call_builtin(*row.builtin, arguments, context, nullptr);
  return row.question ? ask(*row.question, arguments, {}, context)
                      : make_distribution(*row.distribution, arguments, context);
}

Value make_distribution(const DistributionEntry& entry, Arguments arguments, Context& context) {
  if (context.redraw) {
    std::erase_if(arguments.list, [&](const Argument& argument) {
      return !argument.name.empty() && std::ranges::count(entry.flags_of_data, argument.name) > 0;
    });
  }
  return lifted_call(
      context, {Operation::distribution}, arguments, {},
      [&](const Arguments& given, const Value& /*none*/) { return entry.make(given, context.inference.rng); });
}

Arguments evaluate_arguments(std::span<const ir::Node> nodes, Span span, Frame& frame) {
  Arguments arguments;
  arguments.span = span;
  arguments.list.reserve(nodes.size());
  for (const ir::Node& node : nodes) arguments.list.push_back(argument_of(node, evaluate(node, frame)));
  return arguments;
}

Callee callee_named(const ir::Node& name, Frame& frame) {
  for (const ir::Node& local : name.operands) {
    if (can_be_called(frame[local.slot])) return {&frame[local.slot]};
  }
  for (const Home* home = &frame.home; home != nullptr; home = home->parent) {
    if (const Binding* function = home->find_here(ir::as_function(name.name))) return {&function->value};
    if (const Binding* value = home->find_here(name.name); value && can_be_called(value->value)) return {&value->value};
  }
  const Native& native = frame.context.natives.find(name.name, frame.context.names);
  return {.native = native ? &native : nullptr};
}

std::optional<Value> function_value(const ir::Node& name, Frame& frame) {
  const Callee callee = callee_named(name, frame);
  if (callee.function) return *callee.function;
  if (!callee.native || callee.native->form) return std::nullopt;
  return Value(std::make_shared<NativeValue>(*callee.native, name.source->name, frame.context));
}

Value evaluate_call(const ir::Node& call, Frame& frame) {
  if (frame.context.trace && frame.context.trace->can_leave(call, frame)) {
    const Temporarily outside(frame.context.trace, nullptr);
    return evaluate_call(call, frame);
  }
  const ir::Node& name = call.operands[0];
  if (name.code != ir::Node::Code::name) return call_value(evaluate(name, frame), call, frame);
  const auto [function, native] = callee_named(name, frame);
  if (function) return call_value(*function, call, frame);
  if (!native) {
    const ir::Node* local = name.operands.empty() ? nullptr : &name.operands.back();
    throw undefined_name(name, frame.home, frame.context, true, local ? &frame[local->slot] : nullptr);
  }
  if (native->builtin) return call_builtin(*native->builtin, call, frame);
  if (native->question) return ask(*native->question, call, frame);
  if (native->form && frame.context.trace) throw Untraceable{};
  if (native->form) return native->form->call(call, frame);
  return make_distribution(*native->distribution, evaluate_arguments(call.arguments(), call.span(), frame),
                           frame.context);
}

}  // namespace bmod
