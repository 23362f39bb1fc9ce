// The statements of a function. Where the condition of an `if` is unknown both sides run, and selects join them.
#include <algorithm>
#include <cmath>

#include "runtime/script/loops/recurrence.hpp"
#include "runtime/script/loops/trace.hpp"
#include "runtime/script/machine/closure.hpp"
#include "runtime/script/machine/drawing.hpp"
#include "runtime/script/machine/numbers.hpp"
#include "runtime/script/machine/variable_array.hpp"
#include "runtime/script/predict/prediction.hpp"
#include "runtime/script/statements.hpp"

namespace bmod {
namespace {

// For a `while` whose condition holds. Its steps could take minutes to reach their limit. `.sample()` is the one
// expression that changes by itself, and any function may hold it.
void refuse_if_endless(const ir::Step& loop, Frame& frame) {
  bool may_end = loop.may_return || ir::reads_any(loop.parts[0], loop.assigned);
  ir::for_each_node(loop.parts[0], [&](const ir::Node& node, bool /*is_own*/) {
    if (node.code != ir::Node::Code::call) return;
    may_end =
        may_end || node.operands[0].code != ir::Node::Code::name || callee_named(node.operands[0], frame).function;
  });
  if (may_end) return;
  throw Error("this loop never ends, and a call may take at most 10^8 steps")
      .hint("nothing in it changes its condition, and it has no `return`")
      .at(loop.parts[0].span());
}

class Body {
 public:
  explicit Body(Frame& frame) : frame_(frame), context_(frame.context) {}

  // True if every way through it returned.
  bool run(std::span<const ir::Step> block) {
    for (const ir::Step& step : block) {
      try {
        count_step(context_);
        if (run(step)) return true;
      } catch (Error& error) {
        if (!error.diagnostic.span && step.source) error.diagnostic.span = step.span();
        throw;
      }
    }
    return false;
  }

  // The first `return` whose condition holds gives the result.
  Value result() {
    if (!earlier_.empty()) join_results();
    return std::move(last_);
  }

 private:
  struct Result {
    Value condition, value;
  };

  [[gnu::noinline]] void join_results() {
    for (auto earlier = earlier_.rbegin(); earlier != earlier_.rend(); ++earlier)
      last_ = earlier->value.is_same(last_) ? last_ : choose(earlier->condition, earlier->value, last_, context_);
  }

  [[gnu::always_inline]] void set(Value& slot, const ir::Node& node) {
    load(slot, node, frame_);
    if (!slot.scalar()) count(slot);
  }

  [[gnu::always_inline]] bool run(const ir::Step& step) {
    using enum Statement::Kind;
    switch (step.kind) {
      case definition:
        if (step.targets.empty()) return assign_part(step), false;
        [[fallthrough]];
      case variable:
      case function: return set(frame_[step.targets[0].slot], step.parts[0]), false;
      case prior:
        if (step.targets.empty()) return assign(step.parts[1], context_.calls.drawing->draw(step, frame_)), false;
        frame_[step.targets[0].slot] = context_.calls.drawing->draw(step, frame_);
        return false;
      case branch: return run_branch(step);
      case repetition: return context_.prediction ? run_predicting(step) : run_while(step);
      case loop: return context_.prediction ? run_predicting(step) : run_for(step);
      case Statement::Kind::result:
        set(last_, step.parts[0]);
        if (condition_) earlier_.push_back({*condition_, last_});
        return true;
      case assertion: check_assertion(step, frame_); return false;
      default: std::rethrow_exception(step.fault);
    }
  }

  // A call that would fill memory with its graph, as an endless one does, runs on numbers instead.
  void count(const Value& value) {
    constexpr double most_searched = 1000;
    if (!value.scalar() && value.bulk().values < most_searched && !value.known() &&
        ++context_.calls.unknown_values > limits::call_unknown_values)
      throw NeedsKnownValue("this call makes more than 10^6 values that depend on unknowns");
  }

  [[gnu::noinline]] void assign_part(const ir::Step& step) {
    const ir::Node& target = step.parts[1];
    const bool is_element = target.code == ir::Node::Code::index && target.operands[0].is_local();
    std::optional<OwnRow> row;
    if (context_.prediction && is_element)
      row.emplace(context_, target.arguments(), axes_of(frame_[target.operands[0].slot]), frame_);
    Value value;
    set(value, step.parts[0]);
    assign(target, value);
  }

  void assign(const ir::Node& target, const Value& value) {
    if (target.is_local()) return (void)(frame_[target.slot] = value);
    const ir::Node& base = target.operands[0];
    if (target.code == ir::Node::Code::field)
      return assign(base, with_field(evaluate(base, frame_), target.source->name, value));
    Value inner = base.is_local() ? Value() : evaluate(base, frame_);
    Value& array = base.is_local() ? frame_[base.slot] : inner;
    const auto subscript = [&](const ir::Node& node) {
      return node.code == ir::Node::Code::whole_axis ? Value::boolean(true) : evaluate(node, frame_);
    };
    const Value first = subscript(target.operands[1]);
    const bool is_simple = target.operands.size() == 2 && !context_.prediction && !context_.trace && value.scalar() &&
                           first.plain_number() && first.scalar()->element == Element::number;
    if (!is_simple || !VariableArray::in(array, base.span().text()).assign(first.scalar()->value, value)) {
      std::vector<Value> labels{first};
      for (const ir::Node& node : target.arguments().subspan(1)) labels.push_back(subscript(node));
      const auto write = [&](Value& into, std::span<const Value> at, const Value& what) {
        if (const auto* unfinished = into.object<Unfinished>())
          return unfinished->write(*context_.trace, at.size() == 1 ? at[0] : Value(), what);
        VariableArray::in(into, base.span().text()).assign(subscripts_of(target, at), what, base.span().text());
      };
      context_.prediction ? context_.prediction->assign(array, labels, value, write) : write(array, labels, value);
    }
    if (!base.is_local())
      assign(base, inner.object<Sides>() ? inner.object<Sides>()->changed(whole_of) : whole_of(inner));
  }

  [[gnu::always_inline]] bool run_branch(const ir::Step& step) {
    const Scalar test = number_of(step.parts[0], frame_);
    if (test.value == 1) return run(step.body);
    if (test.value == 0) return !step.otherwise.empty() && run(step.otherwise);
    return run_doubtful_branch(step, evaluate(step.parts[0], frame_));
  }

  [[gnu::noinline]] bool run_doubtful_branch(const ir::Step& step, const Value& test) {
    const Value agreed = if_agreed(test), typical = side_of(test, Side::kept);
    if (agreed.known() && !agreed.object<Sides>()) {
      if (agreed.boxed_array() && !agreed.boxed_array()->data->errors.empty()) {
        cast_doubt(context_.inference,
                   {"this condition rests on an earlier answer, and could go either way within its error",
                    "ask for that answer more exactly, with `set tolerance`", step.parts[0].span()});
      }
      return run(agreed.truth("the condition of `if`") ? step.body : step.otherwise);
    }
    if (!typical.array("the condition of `if`").shape.empty()) {
      throw Error("the condition of an `if` block must be a single value")
          .hint("`if c then a else b` works element by element");
    }
    const std::vector<Value> before = variables(step);
    const bool yes_returned = guess(test, true, step.body);
    const std::vector<Value> yes = variables(step);
    set_variables(step, before);
    const bool no_returned = guess(test, false, step.otherwise);
    std::vector<Value> after = no_returned ? yes : variables(step);
    for (std::size_t k = 0; k < after.size() && !yes_returned && !no_returned; ++k) {
      if (!yes[k].is_same(after[k])) after[k] = choose(test, yes[k], after[k], context_);
    }
    set_variables(step, after);
    return yes_returned && no_returned;
  }

  // A fault on one side may never arise at any point, so it only rules out running on the graph.
  bool guess(const Value& test, bool when, std::span<const ir::Step> block) {
    const Value holds =
        when ? test : lifted(context_, {}, {&test, 1}, [](std::span<const Value> x) { return logical_not(x[0]); });
    const Value all_hold = condition_ ? combined(Operator::logical_and, *condition_, holds, context_) : holds;
    const Temporarily narrower(condition_, &all_hold);
    const Temporarily guessing(context_.calls.guesses, context_.calls.guesses + 1);
    const Trace::Guard only_then(context_.trace, if_agreed(test), when);
    try {
      return run(block);
    } catch (const Error& error) {
      throw NeedsKnownValue(error.diagnostic);
    }
  }

  std::vector<Value> variables(const ir::Step& step) {
    std::vector<Value> values;
    for (const ir::Slot slot : step.assigned)
      values.push_back(evaluate({.code = ir::Node::Code::local, .slot = slot}, frame_));
    return values;
  }

  void set_variables(const ir::Step& step, const std::vector<Value>& values) {
    for (std::size_t k = 0; k < values.size(); ++k) frame_[step.assigned[k]] = values[k];
  }

  [[gnu::noinline]] bool run_while(const ir::Step& step) {
    constexpr std::size_t passes_before_doubt = 100;
    const std::size_t returns = earlier_.size();
    for (std::size_t pass = 0;; ++pass) {
      count_step(context_);
      Value test;
      load(test, step.parts[0], frame_);
      if (!test.scalar()) test = if_agreed(test);
      if (earlier_.size() > returns || (!test.scalar() && (!test.known() || test.object<Sides>())))
        throw NeedsKnownValue("the end of this loop depends on an unknown");
      if (!(test.plain_number() && test.scalar()->value == 1) && !test.truth("the condition of `while`")) return false;
      if (pass == passes_before_doubt) refuse_if_endless(step, frame_);
      if (run(step.body)) return true;
    }
  }

  [[gnu::noinline]] bool run_for(const ir::Step& step) {
    const ir::Node &clause = step.parts[0], &set = clause.operands[0];
    if (!set.source->is_written_range() || context_.prediction) {
      const Passes::Dimension items = dimension_of(clause, frame_);
      return run_passes(step, static_cast<double>(items.set.size()), [&](std::size_t k) { return items.at(k); });
    }
    const auto ends = range_ends(evaluate(set.operands[0], frame_), evaluate(set.operands[1], frame_));
    return run_passes(step, ends.second - ends.first + 1,
                      [&](std::size_t k) { return Value(ends.first + static_cast<double>(k)); });
  }

  template <typename Item>
  bool run_passes(const ir::Step& step, double count, const Item& item) {
    if (count > limits::call_steps && !step.may_return)
      throw Error("this loop has {:g} passes, and a call may take at most 10^8 steps", count).at(step.parts[0].span());
    for (std::size_t k = 0; static_cast<double>(k) < count; ++k) {
      // The first pass shows what the variables come to hold.
      if (k == 1 && !context_.calls.is_on_numbers && count > least_for_a_scan &&
          run_rest_as_scan(step, frame_, static_cast<std::size_t>(count), item, [&] { run(step.body); }))
        break;
      count_step(context_);
      frame_[step.parts[0].slot] = item(k);
      if (run(step.body)) return true;
    }
    return false;
  }

  // What a loop over the rows leaves in the variables is to `predict` as the result of an operation on those rows.
  [[gnu::noinline]] bool run_predicting(const ir::Step& step) {
    const auto once = [&] { return step.kind == Statement::Kind::loop ? run_for(step) : run_while(step); };
    if (context_.prediction->side) return once();
    const std::vector<Value> before = variables(step);
    bool returned = false;
    set_variables(step, context_.prediction->over_passes(before, step.may_return, [&] {
      set_variables(step, before);
      if (step.kind != Statement::Kind::loop) context_.prediction->follow_counter(step, frame_);
      returned = once();
      return variables(step);
    }));
    return returned;
  }

  Frame& frame_;
  Context& context_;
  const Value* condition_ = nullptr;  // under which the running statement is reached, if not always
  Value last_;                        // that was returned
  std::vector<Result> earlier_;       // returned under a condition
};

}  // namespace

Value run_body(const ir::Routine& routine, Frame& frame) {
  Body body(frame);
  if (body.run(routine.body)) return body.result();
  throw Error("`{}` can end without a `return`", routine.name).hint("end its body with `return value`");
}

}  // namespace bmod
