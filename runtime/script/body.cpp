// The block body of a function. Where the condition of an `if` is unknown both sides run, and selects join them.
#include <algorithm>

#include "runtime/script/context.hpp"
#include "runtime/script/drawing.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/functions.hpp"
#include "runtime/script/statements.hpp"
#include "runtime/script/variable_array.hpp"

namespace bmod {
namespace {

// Whether the block has a `return`, or assigns to one of the names.
bool may_return_or_assign(std::span<const Statement> block, const Names& names) {
  return std::ranges::any_of(block, [&](const Statement& s) {
    return s.kind == Statement::Kind::result || intersect(defined_names(s), names) ||
           may_return_or_assign(s.body, names) || may_return_or_assign(s.otherwise, names);
  });
}

// `.sample()` is the one expression that changes by itself, and a user's function may hold it.
bool may_change_by_itself(const Expression& e, Scope& frame) {
  if (e.kind == Expression::Kind::field && e.name.text() == "sample") return true;
  if (e.kind == Expression::Kind::call && e.operands[0].kind != Expression::Kind::name) return true;
  if (e.kind == Expression::Kind::name) return function_named(e.name, frame) != nullptr;
  return std::ranges::any_of(e.operands, [&](const Expression& part) { return may_change_by_itself(part, frame); });
}

// For a `while` whose condition holds. Its steps could take minutes to reach their limit.
void refuse_if_endless(const Statement& loop, Scope& frame) {
  Names read;
  add_mentions(loop.parts[0], read);
  if (may_return_or_assign(loop.body, read) || may_change_by_itself(loop.parts[0], frame)) return;
  throw Error("this loop never ends, and a call may take at most 10^8 steps")
      .hint("nothing in it changes its condition, and it has no `return`")
      .at(loop.parts[0].span);
}

class Body {
 public:
  explicit Body(Scope& frame) : frame_(frame), calls_(frame.context.calls) {}

  // True if every way through it returned.
  bool run(std::span<const Statement> block) {
    const std::size_t names = frame_.bindings().size();
    bool returned = false;
    for (auto statement = block.begin(); statement != block.end() && !returned; ++statement) {
      count_slow_step(frame_.context);
      returned = located(statement->span, [&] { return run(*statement); });
    }
    frame_.keep_first(names);
    return returned;
  }

  // The first `return` whose condition holds gives the result.
  Value result() const {
    Value value = results_.back().value;
    for (auto earlier = results_.rbegin() + 1; earlier != results_.rend(); ++earlier)
      value = chosen(earlier->condition, earlier->value, value);
    return value;
  }

 private:
  struct Result {
    Value condition, value;
  };

  bool run(const Statement& statement) {
    using enum Statement::Kind;
    switch (statement.kind) {
      case definition: assign(statement.parts[0], evaluate(statement.parts[1], frame_)); return false;
      case prior: draw(statement); return false;
      case variable:
        frame_.bind({statement.name, Binding::Role::variable, evaluate(statement.parts[0], frame_), statement.span});
        return false;
      case function:
        frame_.bind({statement.name.as_function(), Binding::Role::definition, make_function(statement, frame_),
                     statement.span});
        return false;
      case branch: return run_branch(statement);
      case repetition: return run_while(statement);
      case loop: return run_for(statement);
      case result: results_.push_back({condition_, evaluate(statement.parts[0], frame_)}); return true;
      case assertion: check_assertion(statement, frame_); return false;
      default: refuse(statement);
    }
  }

  [[noreturn]] static void refuse(const Statement& statement) {
    if (statement.kind == Statement::Kind::bare)
      throw Error("this value is not used").hint("write `return {}` to give it back", statement.span.text());
    throw Error("this statement cannot stand in a function")
        .hint("a function computes a value; `observe`, `query` and the like go outside it, or in a `model`");
  }

  Binding& variable_named(const Expression& name) {
    Binding* binding = frame_.find_here(name.name);
    if (binding && binding->role == Binding::Role::variable) return *binding;
    throw Error("`{}` cannot be assigned again, since it is not a `var` of this function", name.span.text())
        .hint("start with `var {0} = ...`", name.span.text());
  }

  void assign(const Expression& target, Value value) {
    count_value(calls_, value);
    if (target.kind == Expression::Kind::name) {
      Binding& binding = frame_.find_here(target.name)
                             ? variable_named(target)
                             : frame_.bind({target.name, Binding::Role::definition, 0.0, target.span});
      binding.value = std::move(value);
      binding.cells.reset();
      return;
    }
    const Expression& base = target.operands[0];
    if (target.kind == Expression::Kind::field)
      return assign(base, with_field(evaluate(base, frame_), target.name.text(), std::move(value)));
    const std::vector<Subscript> subscripts = evaluate_subscripts(target, frame_);
    if (base.kind == Expression::Kind::name)
      return assign_elements(variable_named(base), subscripts, value, base.span.text());
    Binding inner{.value = evaluate(base, frame_)};
    assign_elements(inner, subscripts, value, base.span.text());
    assign(base, inner.whole());
  }

  // `x[1..n] ~ d` declares x, unless x is a `var` whose elements are to be drawn again.
  void draw(const Statement& statement) {
    const Expression& target = statement.parts[0];
    const bool declares_array = target.kind == Expression::Kind::index && !frame_.find_here(root_name(target)) &&
                                std::ranges::all_of(target.arguments(), &Expression::is_written_range);
    assign(declares_array ? target.operands[0] : target, draw_value(statement, frame_));
  }

  bool run_branch(const Statement& statement) {
    const Value test = evaluate(statement.parts[0], frame_);
    if (test.known()) return run(test.truth("the condition of `if`") ? statement.body : statement.otherwise);
    if (!test.array("the condition of `if`").shape.empty()) {
      throw Error("the condition of an `if` block must be a single value")
          .hint("`if c then a else b` works element by element");
    }
    const std::vector<Value> before = variables();
    const bool yes_returned = guess(test, statement.body);
    const std::vector<Value> yes = variables();
    set_variables(before);
    const bool no_returned = guess(logical_not(test), statement.otherwise);
    std::vector<Value> after = no_returned ? yes : variables();
    for (std::size_t k = 0; k < after.size() && !yes_returned && !no_returned; ++k) {
      const bool is_same = yes[k].boxed_array() ? yes[k].boxed_array() == after[k].boxed_array()
                           : yes[k].scalar()
                               ? after[k].scalar() && after[k].scalar()->value == yes[k].scalar()->value
                               : yes[k].record() == after[k].record() && yes[k].object() == after[k].object();
      if (!is_same) after[k] = chosen(test, yes[k], after[k]);
    }
    set_variables(after);
    return yes_returned && no_returned;
  }

  // A fault on one side may never arise at any point, so it only rules out running on the graph.
  bool guess(const Value& test, std::span<const Statement> block) {
    const Temporarily narrower(condition_, operate(Operator::logical_and, condition_, test));
    const Temporarily guessing(calls_.guesses, calls_.guesses + 1);
    try {
      return run(block);
    } catch (const Error& error) {
      throw NeedsKnownValue(error.diagnostic);
    }
  }

  std::vector<Value> variables() {
    std::vector<Value> values;
    for (const Binding& binding : frame_.bindings()) values.push_back(binding.whole());
    return values;
  }

  void set_variables(const std::vector<Value>& values) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      frame_.bindings()[k].value = values[k];
      frame_.bindings()[k].cells.reset();
    }
  }

  bool run_while(const Statement& statement) {
    constexpr std::size_t passes_before_doubt = 100;
    const std::size_t results = results_.size();
    for (std::size_t pass = 0;; ++pass) {
      count_slow_step(frame_.context);
      const Value test = evaluate(statement.parts[0], frame_);
      if (!test.known() || results_.size() > results)
        throw NeedsKnownValue("the end of this loop depends on an unknown");
      if (!test.truth("the condition of `while`")) return false;
      if (pass == passes_before_doubt) refuse_if_endless(statement, frame_);
      if (run(statement.body)) return true;
    }
  }

  bool run_for(const Statement& statement) {
    const Expression& set = statement.parts[0];
    const std::size_t slot = frame_.bindings().size();
    bool returned = false;
    const auto run_passes = [&](double count, const auto& item) {
      if (count > limits::call_steps && !may_return_or_assign(statement.body, {}))
        throw Error("this loop has {:g} passes, and a call may take at most 10^8 steps", count).at(set.span);
      frame_.bind({statement.name, Binding::Role::index, 0.0, statement.span});
      for (std::size_t k = 0; static_cast<double>(k) < count && !returned; ++k) {
        count_slow_step(frame_.context);
        frame_.bindings()[slot].value = item(k);
        returned = run(statement.body);
      }
      frame_.keep_first(slot);
    };
    if (set.is_written_range()) {
      const auto ends = range_ends(evaluate(set.operands[0], frame_), evaluate(set.operands[1], frame_));
      run_passes(ends.second - ends.first + 1,
                 [&](std::size_t k) { return Value(ends.first + static_cast<double>(k)); });
    } else {
      const IndexSet items(evaluate(set, frame_));
      run_passes(static_cast<double>(items.size()), [&](std::size_t k) { return items[k]; });
    }
    return returned;
  }

  Scope& frame_;
  Calls& calls_;
  Value condition_ = Value::boolean(true);  // under which the running statement is reached
  std::vector<Result> results_;
};

}  // namespace

Value run_body(std::span<const Statement> block, Scope& frame, std::string_view name) {
  Body body(frame);
  if (!body.run(block)) throw Error("`{}` can end without a `return`", name).hint("end its body with `return value`");
  return body.result();
}

}  // namespace bmod
