#include "runtime/script/machine/body.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/script/loops/recurrence.hpp"
#include "runtime/script/loops/trace.hpp"
#include "runtime/script/machine/closure.hpp"
#include "runtime/script/machine/drawing.hpp"
#include "runtime/script/machine/estimates.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/machine/numbers.hpp"
#include "runtime/script/machine/variable_array.hpp"
#include "runtime/script/predict/prediction.hpp"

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

bool decided(const Value& test, const ir::Node& written, std::string_view what, Context& context) {
  check_settled(test, "condition", written.span(), context);
  return test.truth(what);
}

}  // namespace

Error no_return_in(const ir::Routine& routine) {
  return Error("`{}` can end without a `return`", routine.name).hint("end its body with `return value`");
}

Body::Body(Frame& frame) : frame_(frame), context_(frame.context) {
  const Drawing* drawing = context_.calls.drawing;
  era_ = drawing && &drawing->home == &frame.home ? drawing->era : ++context_.eras;
  if (context_.sites.size() < context_.names.call_sites) context_.sites.resize(context_.names.call_sites);
}

Value Body::result_of(const ir::Routine& routine) {
  count_step(context_);
  if (run({routine.code.data(), &routine.code.back()}) != Flow::returned) throw no_return_in(routine);
  context_.calls.steps += steps_unchecked_;
  if (!earlier_.empty()) join_results();
  return std::move(last_);
}

// The first `return` whose condition holds gives the result.
void Body::join_results() {
  for (; !earlier_.empty(); earlier_.pop_back()) {
    const auto& [condition, value] = earlier_.back();
    if (!value.is_same(last_)) last_ = choose(condition, value, last_, context_);
  }
}

// A call that would fill memory with its graph, as an endless one does, runs on numbers instead.
Value Body::value_of(const ir::Step& step, Scalar number) {
  if (is_number(number)) return number;
  count_step(context_);
  has_boxes_ = true;
  if (std::exchange(is_called_already_, false)) return last_;
  if (step.kind == Statement::Kind::prior) return context_.calls.drawing->draw(step, frame_);
  Drawing* const drawing = context_.calls.drawing;
  Value value = drawing ? drawing->lookups.value_of(step.parts[0], frame_) : evaluate(step.parts[0], frame_);
  constexpr double most_searched = 1000;
  if (!value.scalar() && value.bulk().values < most_searched && !value.known() &&
      ++context_.calls.unknown_values > limits::call_unknown_values)
    throw NeedsKnownValue("this call makes more than 10^6 values that depend on unknowns");
  return value;
}

void Body::give(const ir::Step& step, Scalar number) {
  last_ = value_of(step, number);
  if (condition_) earlier_.push_back({*condition_, last_});
}

void Body::set(const ir::Step& step, Scalar number) {
  if (!step.targets.empty()) return (void)(frame_[step.targets[0].slot] = value_of(step, number));
  const ir::Node& target = step.parts[1];
  has_boxes_ = true;
  std::optional<OwnRow> row;
  if (context_.prediction && target.code == ir::Node::Code::index && target.operands[0].is_local())
    row.emplace(context_, target.arguments(), axes_of(frame_[target.operands[0].slot]), frame_);
  assign(target, value_of(step, number));
}

void Body::assign(const ir::Node& target, const Value& value) {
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

bool Body::run_doubtful_branch(At doubt) {
  const ir::Step& step = *doubt->step;
  const Block then{doubt + doubt->bail, doubt - 1}, otherwise{doubt + 1, doubt + doubt->jump - 1};
  const Value test = evaluate(step.parts[0], frame_);
  const Value agreed = if_agreed(test), typical = side_of(test, Side::kept);
  if (agreed.known() && !agreed.object<Sides>())
    return run(decided(agreed, step.parts[0], "the condition of `if`", context_) ? then : otherwise) == Flow::returned;
  if (!typical.array("the condition of `if`").shape.empty()) {
    throw Error("the condition of an `if` block must be a single value")
        .hint("`if c then a else b` works element by element");
  }
  const std::vector<Value> before = variables(step);
  const bool yes_returned = guess(test, true, then);
  const std::vector<Value> yes = variables(step);
  set_variables(step, before);
  const bool no_returned = guess(test, false, otherwise);
  std::vector<Value> after = no_returned ? yes : variables(step);
  for (std::size_t k = 0; k < after.size() && !yes_returned && !no_returned; ++k) {
    if (!yes[k].is_same(after[k])) after[k] = choose(test, yes[k], after[k], context_);
  }
  set_variables(step, after);
  return yes_returned && no_returned;
}

// A fault on one side may never arise at any point, so it only rules out running on the graph.
bool Body::guess(const Value& test, bool when, Block block) {
  const Value holds =
      when ? test : lifted(context_, {}, {&test, 1}, [](std::span<const Value> x) { return logical_not(x[0]); });
  const Value all_hold = condition_ ? combined(Operator::logical_and, *condition_, holds, context_) : holds;
  const Temporarily narrower(condition_, &all_hold);
  const Temporarily guessing(context_.calls.guesses, context_.calls.guesses + 1);
  const Trace::Guard only_then(context_.trace, if_agreed(test), when);
  try {
    return run(block) == Flow::returned;
  } catch (const Error& error) {
    throw NeedsKnownValue(error.diagnostic);
  }
}

std::vector<Value> Body::variables(const ir::Step& step) {
  std::vector<Value> values;
  for (const ir::Slot slot : step.assigned)
    values.push_back(evaluate({.code = ir::Node::Code::local, .slot = slot}, frame_));
  return values;
}

void Body::set_variables(const ir::Step& step, const std::vector<Value>& values) {
  has_boxes_ = true;
  for (std::size_t k = 0; k < values.size(); ++k) frame_[step.assigned[k]] = values[k];
}

bool Body::goes_on(const ir::Step& loop) {
  const Value test = if_agreed(evaluate(loop.parts[0], frame_));
  if (!test.known() || test.object<Sides>()) throw NeedsKnownValue("the end of this loop depends on an unknown");
  return decided(test, loop.parts[0], "the condition of `while`", context_);
}

void Body::check_pass(const ir::Step& loop, double passes, std::size_t returns_before) {
  if (earlier_.size() > returns_before) throw NeedsKnownValue("the end of this loop depends on an unknown");
  if (passes == passes_before_doubt) refuse_if_endless(loop, frame_);
}

bool Body::run_while(const ir::Step& step, Block pass) {
  const std::size_t returns = earlier_.size();
  for (std::size_t passes = 0;; ++passes) {
    count_step(context_);
    if (const Flow flow = run(pass); flow != Flow::went_on) return flow == Flow::returned;
    check_pass(step, static_cast<double>(passes), returns);
  }
}

// Works out in full the ends of a range that are not yet whole numbers. False if there was nothing to do.
bool Body::find_ends(At loop) {
  if (loop->slot == ir::no_slot || is_watched() || loop->step->kind != Statement::Kind::loop) return false;
  Value &first = frame_[loop->slot], &last = frame_[loop->slot + 1];
  if (is_whole(first.scalar()->value) && is_whole(last.scalar()->value)) return false;
  const std::vector<ir::Node>& ends = loop->step->parts[0].operands[0].operands;
  const auto [from, to] = range_ends(evaluate(ends[0], frame_), evaluate(ends[1], frame_));
  first = from, last = to;
  return true;
}

bool Body::run_for(At loop, Block pass) {
  const ir::Step& step = *loop->step;
  const ir::Node &clause = step.parts[0], &set = clause.operands[0];
  const auto run_passes = [&](double count, const auto& item) {
    if (count > limits::call_steps && !step.may_return)
      throw Error("this loop has {:g} passes, and a call may take at most 10^8 steps", count).at(clause.span());
    for (std::size_t k = 0; static_cast<double>(k) < count; ++k) {
      // The first pass shows what the variables come to hold.
      if (k == 1 && !context_.calls.is_on_numbers && count > least_for_a_scan &&
          run_rest_as_scan(step, frame_, static_cast<std::size_t>(count), item, [&] { run(pass); }))
        break;
      count_step(context_);
      frame_[clause.slot] = item(k);
      if (run(pass) == Flow::returned) return true;
    }
    return false;
  };
  has_boxes_ = true;
  if (!set.source->is_written_range() || context_.prediction) {
    const Passes::Dimension items = dimension_of(clause, frame_);
    return run_passes(static_cast<double>(items.set.size()), [&](std::size_t k) { return items.at(k); });
  }
  const auto ends = loop->slot != ir::no_slot && !is_watched()
                        ? range_ends(frame_[loop->slot], frame_[loop->slot + 1])
                        : range_ends(evaluate(set.operands[0], frame_), evaluate(set.operands[1], frame_));
  return run_passes(ends.second - ends.first + 1,
                    [&](std::size_t k) { return Value(ends.first + static_cast<double>(k)); });
}

// What a loop over the rows leaves in the variables is to `predict` as the result of an operation on those rows.
bool Body::run_loop(At loop) {
  const ir::Step& step = *loop->step;
  const Block pass{loop + loop->bail, loop + loop->jump - 1};
  const auto once = [&] { return step.kind == Statement::Kind::loop ? run_for(loop, pass) : run_while(step, pass); };
  if (!context_.prediction || context_.prediction->side) return once();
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

}  // namespace bmod
