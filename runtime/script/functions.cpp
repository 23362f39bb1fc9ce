#include "runtime/script/functions.hpp"

#include <pthread.h>

#include <algorithm>
#include <future>

#include "lang/base/limits.hpp"
#include "runtime/script/contents.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/pointwise.hpp"

namespace bmod {
namespace {

bool has_draw(std::span<const Statement> block) {
  return std::ranges::any_of(block, [](const Statement& s) {
    return s.kind == Statement::Kind::prior || has_draw(s.body) || has_draw(s.otherwise);
  });
}

std::string signature_of(std::string_view callee, std::span<const Expression> parameters) {
  std::string text = std::string(callee) + "(";
  for (const Expression& parameter : parameters) {
    text += (text.back() == '(' ? "" : ", ") + parameter.label.text() +
            (parameter.kind == Expression::Kind::absent ? "" : "=");
  }
  return text + ")";
}

void check_depth(const Calls& calls) {
  if (calls.depth <= limits::call_depth) return;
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
template <typename Work>
Value on_new_stack(const Work& work) {
  try {
    return std::async(std::launch::async, work).get();
  } catch (const std::system_error&) {
    throw std::bad_alloc();
  }
}

}  // namespace

Closure::Closure(std::string name, Span span, std::span<const Expression> parameters, std::span<const Statement> block,
                 const Expression* expression, Scope& scope)
    : name_(std::move(name)),
      span_(span),
      parameters_(parameters),
      block_(block),
      expression_(expression),
      home_(&scope.home()),
      is_simulator_(has_draw(block)) {
  if (scope.is_lasting()) return;
  captured_ = std::make_unique<Scope>(Scope::Kind::pass, *home_);
  capture(scope);
}

// What is nested is left out unless it is read, or else `f = x => x + i` in a loop would hold every earlier f.
void Closure::capture(Scope& scope) {
  if (scope.is_lasting()) return;
  capture(*scope.parent);
  for (const Binding& binding : scope.bindings()) {
    Value value = binding.whole();
    const auto is_this = [&](Symbol name) { return name.as_function() == binding.name.as_function(); };
    if (value.bulk().depth > 1 && std::ranges::none_of(names_read(), is_this)) continue;
    bulk.add(value);
    captured_->bind({binding.name, Binding::Role::definition, std::move(value), binding.span});
  }
}

Names Closure::names_read() const {
  Names names;
  for (const Expression& parameter : parameters_) add_mentions(parameter, names);
  for (const Statement& statement : block_) add_mentions(statement, names);
  if (expression_) add_mentions(*expression_, names);
  return names;
}

Value Closure::call(const Arguments& arguments) const {
  if (is_simulator_) return simulator_call(shared_from_this(), arguments);
  if (home_->context.calls.depth > 0) return run(arguments);
  try {
    return run(arguments);
  } catch (const NeedsKnownValue&) {
    return pointwise_call(shared_from_this(), arguments);
  }
}

std::size_t Closure::calls_under_way() const { return home_->context.calls.depth; }

Value Closure::run(const Arguments& arguments) const {
  Calls& calls = home_->context.calls;
  if (calls.depth == 0) calls = {.guesses = calls.guesses, .point = calls.point, .drawing = calls.drawing};
  const Temporarily deeper(calls.depth, calls.depth + 1);
  check_depth(calls);
  count_slow_step(home_->context);
  Scope frame(Scope::Kind::call, surroundings());
  bind_parameters(name_, parameters_, arguments, frame);
  const auto body = [&] { return expression_ ? evaluate(*expression_, frame) : run_body(block_, frame, name_); };
  Value result = calls.depth > 1 && is_stack_half_used() ? on_new_stack(body) : body();
  count_value(calls, result);
  return result;
}

Closure::Reach Closure::reach() const {
  Reach found;
  std::set<const Closure*> seen;
  add_reach(found, seen);
  return found;
}

void Closure::add_reach(Reach& reach, std::set<const Closure*>& seen) const {
  if (!seen.insert(this).second) return;
  reach.key = combine(reach.key, key_of(span_.text()));
  Names names = names_read();
  for (const Expression& parameter : parameters_) names.erase(parameter.label);

  // The numbers of symbols depend on what else the process has read, and a key must not.
  std::vector<Symbol> sorted(names.begin(), names.end());
  std::ranges::sort(sorted, {}, [](Symbol name) -> const std::string& { return name.text(); });
  for (const Symbol name : sorted) {
    for (const Binding* binding : {surroundings().find(name), surroundings().find(name.as_function())}) {
      if (!binding) continue;
      const Value value = binding->so_far();
      if (const auto* callee = value.object<Closure>()) {
        callee->add_reach(reach, seen);
      } else if (!value.object() || value.object<Distribution>()) {
        reach.key = combine(reach.key, key_of_value(value));
      }
      std::ranges::copy_if(expressions_in(value), std::back_inserter(reach.unknown_values),
                           [](const Expr& e) { return !e.known(); });
    }
  }
}

Value make_lambda(const Expression& lambda, Scope& scope) {
  const std::span<const Expression> parameters(lambda.operands.data(), lambda.operands.size() - 1);
  return std::make_shared<Closure>("function", lambda.span, parameters, std::span<const Statement>(),
                                   &lambda.operands.back(), scope);
}

Value make_function(const Statement& definition, Scope& scope) {
  const bool is_one_result = definition.body.size() == 1 && definition.body[0].kind == Statement::Kind::result;
  return std::make_shared<Closure>(definition.name.text(), definition.span, definition.parts,
                                   is_one_result ? std::span<const Statement>() : definition.body,
                                   is_one_result ? definition.body[0].parts.data() : nullptr, scope);
}

void bind_parameters(std::string_view callee, std::span<const Expression> parameters, const Arguments& arguments,
                     Scope& frame) {
  const auto bind = [&](const Expression& parameter, Value value) {
    frame.bind({parameter.label, Binding::Role::parameter, std::move(value), parameter.span});
  };
  if (arguments.list.size() == parameters.size() &&
      std::ranges::all_of(arguments.list, [](const Argument& a) { return a.name.empty(); })) {
    for (std::size_t k = 0; k < parameters.size(); ++k) bind(parameters[k], arguments.list[k].value);
    return;
  }
  const std::string signature = signature_of(callee, parameters);
  const Bound bound = arguments.bind(signature);
  for (const Expression& parameter : parameters) {
    const Argument* argument = bound.find(parameter.label.text());
    bind(parameter, argument ? argument->value : evaluate(parameter, frame));
  }
}

}  // namespace bmod
