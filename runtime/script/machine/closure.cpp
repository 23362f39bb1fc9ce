#include "runtime/script/machine/closure.hpp"

#include <pthread.h>

#include <algorithm>
#include <future>
#include <thread>

#include "lang/base/allowance.hpp"
#include "lang/base/run.hpp"
#include "runtime/script/machine/body.hpp"
#include "runtime/script/machine/contents.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/machine/pointwise.hpp"
#include "runtime/script/models.hpp"
#include "runtime/script/predict/prediction.hpp"

namespace bmod {
namespace {

std::string signature_of(const ir::Routine& routine) {
  std::string text = routine.name + "(";
  for (const ir::Node& parameter : routine.parameters)
    text +=
        (text.back() == '(' ? "" : ", ") + parameter.label() + (parameter.code == ir::Node::Code::absent ? "" : "=");
  return text + ")";
}

[[noreturn]] void fail_too_deep(const Calls& calls) {
  const Diagnostic problem{fmt::format("calls are nested too deeply: the limit is {}", limits::call_depth),
                           "a function that calls itself needs a case in which it stops"};
  if (calls.guesses > 0) throw NeedsKnownValue(problem);
  throw Error(problem);
}

bool is_stack_half_used() {
  thread_local const std::uintptr_t middle = [] {
    void* lowest = nullptr;
    std::size_t size = 0;
    if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &lowest, &size);
      pthread_attr_destroy(&attributes);
    }
    return std::bit_cast<std::uintptr_t>(lowest) + size / 2;
  }();
  return std::bit_cast<std::uintptr_t>(__builtin_frame_address(0)) < middle;
}

// Calls can fill a stack before they reach their limit. A thread that this one waits for brings a new stack.
[[gnu::noinline]] Value run_on_new_stack(const ir::Routine& routine, Frame& frame) {
  // Not std::async, which in libc++ waits for ever if the thread cannot start.
  std::packaged_task<Value()> task([&, &run = Run::current(), allowance = allowance_in_force] {
    const RunScope same_run(run);
    allowance_in_force = allowance;
    return Body(frame).result_of(routine);
  });
  std::future<Value> result = task.get_future();
  try {
    std::thread(std::move(task)).join();
  } catch (const std::system_error&) {
    throw std::bad_alloc();
  }
  return result.get();
}

}  // namespace

Closure::Closure(std::shared_ptr<const ir::Routine> routine, Home& home, Context& context, std::vector<Value> captures)
    : routine(std::move(routine)), home(home), context(context), captures(std::move(captures)) {
  for (const Value& value : this->captures) bulk.add(value);
}

Value make_closure(const ir::Node& function, Frame& frame) {
  std::vector<Value> captures;
  for (const ir::Routine::Capture& capture : function.routine->captures)
    captures.push_back(evaluate({.code = ir::Node::Code::local, .slot = capture.outside}, frame));
  return std::make_shared<Closure>(function.routine, frame.home, frame.context, std::move(captures));
}

Value Closure::call(const Arguments& arguments) const {
  if (!routine->draws && !routine->is_model) {
    if (context.calls.depth > 0 || context.trace) return run(arguments);
    try {
      return run(arguments);
    } catch (const NeedsKnownValue&) {
      // It runs on numbers instead.
    }
  }
  std::vector<Value> values{shared_from_this()};
  for (const Argument& argument : arguments.list) values.push_back(argument.value);
  return lifted(context, {}, values, [&](std::span<const Value> x) {
    Arguments given = arguments;
    for (std::size_t k = 1; k < x.size(); ++k) given.list[k - 1].value = x[k];
    const Closure& function = *x[0].object<Closure>();
    return routine->is_model ? fit_model(function, given) : call_on_numbers(function, given);
  });
}

Value Closure::call(const ir::Node& call, Frame& caller) const {
  if (context.calls.depth > 0 && !routine->draws && !routine->is_model) return run(call, caller);
  return this->call(evaluate_arguments(call.arguments(), call.span(), caller));
}

Value Closure::run(const Arguments& arguments) const {
  Frame frame(context, home, routine->slots);
  for (std::size_t k = 0; k < captures.size(); ++k) frame[routine->captures[k].inside] = captures[k];
  bind_parameters(arguments, frame);
  return run_in(frame);
}

Value Closure::run(const ir::Node& call, Frame& caller) const {
  const std::span<const ir::Node> nodes = call.arguments();
  if (nodes.size() != routine->parameters.size() || call.names_arguments)
    return run(evaluate_arguments(nodes, call.span(), caller));
  Frame frame(context, home, routine->slots);
  for (std::size_t k = 0; k < captures.size(); ++k) frame[routine->captures[k].inside] = captures[k];
  for (std::size_t k = 0; k < nodes.size(); ++k) frame[k] = evaluate(nodes[k], caller);
  return run_in(frame);
}

Value Closure::run_in(Frame& frame) const {
  Calls& calls = context.calls;
  if (calls.depth == 0) {
    calls.steps = calls.unknown_values = 0;
    calls.timed_from.reset();
  }
  const Temporarily deeper(calls.depth, calls.depth + 1);
  if (calls.depth > limits::call_depth) fail_too_deep(calls);
  return calls.depth > 1 && is_stack_half_used() ? run_on_new_stack(*routine, frame) : Body(frame).result_of(*routine);
}

void Closure::bind_parameters(const Arguments& arguments, Frame& frame) const {
  const std::vector<ir::Node>& parameters = routine->parameters;
  if (arguments.list.size() == parameters.size() &&
      std::ranges::all_of(arguments.list, [](const Argument& a) { return a.name.empty(); })) {
    for (std::size_t k = 0; k < parameters.size(); ++k) frame[k] = arguments.list[k].value;
    return;
  }
  const std::string signature = signature_of(*routine);
  const Bound bound = arguments.bind(signature);
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    const Argument* argument = bound.find(parameters[k].label());
    frame[k] = argument ? argument->value : evaluate(parameters[k], frame);
  }
}

// Its text, what it has captured, and all that it can read by name.
Key Closure::key() const {
  Key key = key_of_contents(shared_from_this());
  for (const Place& place : reach_of(shared_from_this()))
    key = combine(combine(key, key_of(context.names.text(place.name))), key_of_contents(place.binding()->so_far()));
  return key;
}

}  // namespace bmod
