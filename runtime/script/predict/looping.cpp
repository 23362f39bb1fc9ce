// Loops within `predict`. A loop over the rows runs on the new rows, with an index that marks what belongs to its row.
// The fitted side of its result comes from a second run, on the fitted side of everything.
#include <algorithm>

#include "runtime/script/machine/contents.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/predict/prediction.hpp"

namespace bmod {

Passes::Dimension Prediction::dimension(const ir::Node& node, const Value& set, Frame& frame) {
  auto pattern = std::make_shared<Sides>();
  pattern->is_position = true;
  bool is_touched = false;
  for_each_sides(set, [&](const Sides& sides) {
    pattern->absorb(sides);
    pattern->is_position = sides.is_position;
    pattern->are_indices = sides.are_indices;
    is_touched = true;
  });
  const Value taken = side_of(set, pattern->is_position && !pattern->passes.empty() ? Side::now : taking);
  if (loop_) loop_->is_touched = loop_->is_touched || is_touched;
  Passes::Dimension made{&node, IndexSet(taken)};
  const Identity identity = made.set.identity();
  const void* const loop = &frame[node.code == ir::Node::Code::clause ? node.slot : 0];
  bool differs = false, has_as_many = true;
  std::vector<IndexSet> sets;
  for (const Side each : {Side::fitted, Side::kept, Side::now}) {
    const Value other = side_of(set, each);
    differs = differs || (is_touched && key_of_contents(other) != key_of_contents(taken));
    has_as_many = has_as_many && !other.object<Fault>() && sets.emplace_back(other).size() == made.set.size();
  }
  // Each item then has its own sides, as in `for v in [x, z]`.
  const bool holds_rows = !rows.among(axes_of(set)).empty() && !made.set.labels();
  if ((differs || holds_rows) && is_touched && has_as_many && !pattern->is_position &&
      (holds_rows || pattern->passes.empty()) && (rows.is_surveying ? !identity : !rows.are(identity))) {
    made.sides = std::move(sets);
    differs = false;
  }
  if (loop_) {
    loop_->depends_on.absorb(*pattern);
    loop_->differs = loop_->differs || differs;
    loop_->own.push_back(loop);
    if (rows.are(identity)) loop_->rows.push_back(identity);
  }
  if (rows.are(identity)) pattern->passes.push_back({loop, identity, made.set.size(), pattern->is_position});
  if (!pattern->passes.empty() || (rows.is_surveying && is_touched) || !made.sides.empty())
    made.pattern = std::move(pattern);
  return made;
}

Value Prediction::passing(const Value& test) {
  for_each_sides(test, [&](const Sides& sides) {
    const bool is_of_a_row = !sides.passes.empty();
    loop_->depends_on.absorb(sides);
    loop_->is_touched = true;
    loop_->differs = loop_->differs || (!is_of_a_row && if_agreed(test).object<Sides>());
  });
  return side_of(test, test.object<Sides>() && !test.object<Sides>()->passes.empty() ? Side::kept : taking);
}

Identity Prediction::rows_passed(const Identity& outermost) const {
  return side || rows.are(outermost) || loop_->rows.empty() ? outermost : loop_->rows[0];
}

void Prediction::follow_counter(const ir::Step& repetition, Frame& frame) {
  const ir::Node* test = repetition.parts.data();
  if (test->code == ir::Node::Code::chain) test = test->operands.data();
  if (side || test->code != ir::Node::Code::comparison) return;
  for (const std::size_t k : {0, 1}) {
    const ir::Node& counter = test->operands[k];
    if (!counter.is_local() || !ir::reads_any(counter, repetition.assigned)) continue;
    const Value start = side_of(frame[counter.slot], Side::now);
    const Identity identity =
        start.extent_of() ? start.extent_of() : side_of(evaluate(test->operands[1 - k], frame), Side::now).extent_of();
    if (!start.scalar() || !rows.are(identity)) continue;
    Sides position;
    position.passes = {{&frame[counter.slot], identity, SIZE_MAX, true}};
    position.is_position = true;
    frame[counter.slot] = position.with_all(*start.scalar());
    loop_->own.push_back(&frame[counter.slot]);
    loop_->rows.push_back(identity);
  }
}

std::vector<Value> Prediction::over_passes(std::span<const Value> before, bool may_return,
                                           const std::function<std::vector<Value>()>& run) {
  Loop loop;
  const Temporarily inside(loop_, &loop);
  const auto run_on = [&](Side taken, std::optional<Side> alone) {
    const Temporarily taking_now(taking, taken);
    const Temporarily looking(side, alone);
    std::vector<Value> results;
    const Value fault = attempted(nullptr, [&] { return results = run(), Value(); });
    if (fault.object() && !loop.is_touched && loop.rows.empty()) throw Error(fault.object<Fault>()->diagnostic);
    return fault.object() ? std::vector(std::max<std::size_t>(before.size(), 1), fault) : results;
  };
  std::vector<Value> results = run_on(Side::kept, std::nullopt);
  const bool changes = !rows.is_surveying && (loop.differs || !loop.rows.empty());
  if (!loop.is_touched && loop.rows.empty()) return results;
  if (may_return && changes) throw NeedsKnownValue("this loop over the rows may end early");
  const bool is_moving = !loop.depends_on.passes.empty() && loop.rows.empty();
  const std::vector<Value> anew =
      changes && loop.rows.empty() && !is_moving ? run_on(Side::now, std::nullopt) : results;
  const std::vector<Value> fitted = changes && !is_moving ? run_on(Side::fitted, Side::fitted) : results;

  for (std::size_t k = 0; k < results.size(); ++k) {
    if (k < before.size() && results[k].is_same(before[k]) && fitted[k].is_same(side_of(before[k], Side::fitted)))
      continue;
    Sides made = loop.depends_on;
    for_each_sides(results[k], [&](const Sides& sides) { made.absorb(sides); });
    const auto is_own = [&](const Sides::Pass& pass) { return std::ranges::count(loop.own, pass.loop) > 0; };
    const bool was_of_a_row = std::erase_if(made.passes, is_own) > 0;
    const Value old = side_of(fitted[k], Side::fitted);
    Value kept = side_of(results[k], Side::kept);

    // An array that grows by each row has the rows.
    const Value start = k < before.size() ? side_of(before[k], Side::kept) : Value();
    if (const Array* grown = kept.boxed_array(); grown && !grown->shape.empty() && start.boxed_array() &&
                                                 was_of_a_row && !loop.rows.empty() &&
                                                 grown->data.size() > start.boxed_array()->data.size()) {
      Array marked = *grown;
      marked.shape[0].identity = loop.rows[0];
      kept = marked;
    }
    const std::vector<Identity> own = rows.among(kept.object<Fault>() && before.empty() ? loop.rows : axes_of(kept));
    const bool loses =
        own.empty() && !loop.rows.empty() && std::ranges::none_of(made.passes, &Sides::Pass::by_position);
    if (!own.empty() || (!made.passes.empty() && !loses)) {
      feed(made, own);
      if (!rows.is_surveying) made.losses.clear();
      results[k] = made.with(own.empty() ? kept : old, kept, kept);
    } else if (loses) {
      made.losses.push_back({loop.rows[0], nullptr});
      results[k] = made.with(old, !rows.is_surveying && keeps(loop.rows, old, true) ? old : kept, kept);
    } else {
      results[k] = made.with(old, kept, side_of(anew[k], Side::now));
    }
  }
  return results;
}

WithinRows::WithinRows(Context& context, std::span<const Identity> axes) {
  if (!context.prediction) return;
  std::vector<Identity> all = context.prediction->enclosing_;
  std::ranges::copy(context.prediction->rows.among({axes.begin(), axes.end()}), std::back_inserter(all));
  rows_.emplace(context.prediction->enclosing_, std::move(all));
}

}  // namespace bmod
