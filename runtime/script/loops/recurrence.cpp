#include "runtime/script/loops/recurrence.hpp"

#include <algorithm>

#include "lang/graph/known_logs.hpp"
#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/math.hpp"
#include "lang/values/list.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/machine/variable_array.hpp"
#include "runtime/script/predict/prediction.hpp"
#include "stdlib/functions/operands.hpp"

namespace bmod {
namespace {

void require(bool condition) {
  if (!condition) throw Untraceable{};
}

Array state_like(const Array& initial, Trace& trace) {
  const Range range = initial.element == Element::boolean ? Range{0, 1, true} : Range{};
  return {trace.placeholder(initial.data.size(), range), initial.shape, initial.element};
}

// What a pass leaves in a state must be like what it found there.
Expr next_state(const Array& before, const Array& after) {
  require(same_lengths(before.shape, after.shape) && before.element == after.element);
  return stretch(after.data, after.shape, before.shape);
}

// Only a run pass by pass can say where a known NaN came from, or keep the log of what underflows.
std::vector<Expr> checked_scan(Recurrence recurrence, const Trace& trace) {
  recurrence.inputs = trace.inputs;
  std::vector<Expr> results = scan(recurrence);
  require(std::ranges::none_of(results, [](const Expr& rows) { return rows.known() && has_nan(rows); }));
  const auto needs_logs = [](const Expr& rows) { return rows.known() && drifts_out_of_range(rows.values()); };
  require(recurrence.steps > Scan::longest_unrolled || std::ranges::none_of(results, needs_logs));
  return results;
}

}  // namespace

Value Unfinished::part(std::span<const Subscript> subscripts, std::string_view name) const {
  require(before_ && subscripts[0].value && subscripts[0].value->known());
  const Expr labels = subscripts[0].value->array("").data;
  require(std::ranges::none_of(labels.values(), [&](double label) { return written_.position(label).has_value(); }));
  const auto* cells = before_->object<Cells>();
  return cells ? cells->part(subscripts, name) : indexed(*before_, subscripts, name);
}

Value Unfinished::read(Trace& trace, std::span<const Subscript> subscripts, std::string_view name) const {
  if (!subscripts[0].value || !trace.varies(*subscripts[0].value)) return part(subscripts, name);
  const Array labels = subscripts[0].value->array("");
  require(labels.shape.size() <= 1 && (labels.shape.empty() || subscripts.size() == 1));
  std::vector<Array> taken;
  for (std::size_t i = 0; i < labels.data.size(); ++i)
    taken.push_back(row_at(trace, {element(labels.data, i), {}, labels.element}, name));
  if (!labels.shape.empty()) return stack(taken, labels.shape[0]);
  if (subscripts.size() == 1) return taken[0];
  const auto within = trace.element_of(taken[0], subscripts.subspan(1), name);
  return within ? *within : indexed(taken[0], subscripts.subspan(1), name);
}

Array Unfinished::row_at(Trace& trace, const Array& label, std::string_view name) const {
  const Expr labels = trace.known_column(label.data);
  require(labels && label.element == written_.element());
  std::optional<std::size_t> lag;
  std::size_t last_outside = 0;
  for (std::size_t pass = 0; pass < trace.passes; ++pass) {
    if (!trace.is_active(pass)) continue;
    const auto writer = written_.position(labels.value(pass));
    if (!writer || *writer > pass || (*writer == pass && !row_)) {
      last_outside = pass + 1;
      continue;
    }
    require(lag.value_or(pass - *writer) == pass - *writer);
    lag = pass - *writer;
  }
  require(lag ? last_outside <= *lag : before_.has_value());
  if (!lag) return trace.element_of(*before_, std::array{Subscript{label}}, name)->array("");
  return *lag == 0 ? *row_ : earlier_row(trace, labels, label.element, *lag, name);
}

// The first passes find rows that were there before the loop, unless an `if` keeps them from looking.
Array Unfinished::earlier_row(Trace& trace, const Expr& labels, Element element, std::size_t lag,
                              std::string_view name) const {
  constexpr std::size_t longest_lag = 400;  // a year of days
  require(lag <= longest_lag);
  for (std::size_t k = 1; k <= lag; ++k) {
    const bool looks = trace.is_active(lag - k);
    require(!looks || before_);
    const std::array at{Subscript{Scalar{labels.value(lag - k), element}}};
    const Array found =
        !looks ? (lags_.empty() ? Array{0.0} : lags_[0].second)
               : (before_->object<Cells>() ? before_->object<Cells>()->part(at, name) : indexed(*before_, at, name))
                     .array("");
    if (k > lags_.size()) lags_.emplace_back(state_like(found, trace), found);
    require(!looks || lags_[k - 1].second.data.key() == found.data.key());
  }
  return lags_[lag - 1].first;
}

void Unfinished::write(const Trace& trace, const Value& label, const Value& row) const {
  const Expr labels = label.boxed_array() && label.boxed_array()->shape.empty()
                          ? trace.known_column(label.boxed_array()->data)
                          : Expr();
  require(labels && labels.key() == Expr(written_.labels()).key());
  row_ = row.array("");
}

void Unfinished::add_states(Trace& trace, Recurrence& recurrence) const {
  require(row_.has_value());
  if (lags_.empty()) lags_.emplace_back(state_like(*row_, trace), Array{broadcast(0.0, row_->data.size())});
  for (std::size_t k = 0; k < lags_.size(); ++k) {
    const auto& [before, initial] = lags_[k];
    recurrence.states.push_back({before.data, initial.data, next_state(before, k == 0 ? *row_ : lags_[k - 1].first)});
  }
}

Array Unfinished::rows(const Expr& data) const {
  Shape shape = lags_[0].first.shape;
  shape.insert(shape.begin(), written_.resized(written_.length()));
  return {data, std::move(shape), row_->element};
}

bool define_by_scan(std::span<const ir::Step* const> steps, const Passes& passes, Frame& frame) {
  Context& context = frame.context;
  std::vector<std::pair<const ir::Step*, Array>> defined;
  const auto work = [&](Trace& trace) {
    const Passes::Dimension& time = passes.dimensions[0];
    const Value index = settled(frame[time.node->slot], identities_of(passes.shape()), context);
    Rebinding rebinding;
    std::map<const ir::Step*, std::shared_ptr<Unfinished>> arrays;
    for (const ir::Step* step : steps) {
      if (step->defines_local()) continue;
      const Place place{&frame.home, step->targets[0].name};
      require(!place.binding() || place.binding()->value.object<Cells>());
      Binding binding = place.binding() ? *place.binding() : Binding{place.name};
      binding.value = arrays[step] =
          std::make_shared<Unfinished>(place.binding() ? std::optional(binding.value) : std::nullopt, time.set.axis());
      rebinding.set(place, binding);
    }
    for (const ir::Step* step : steps) {
      const Value value = evaluate(step->parts[0], frame);
      if (step->defines_local()) frame[step->targets[0].slot] = value;
      if (!step->defines_local())
        arrays[step]->write(trace, index, settled(value, identities_of(passes.shape()), context));
    }
    Recurrence recurrence{trace.passes};
    std::map<const ir::Step*, std::size_t> first_states;
    for (const ir::Step* step : steps) {
      if (step->defines_local()) continue;
      first_states[step] = recurrence.states.size();
      arrays[step]->add_states(trace, recurrence);
    }
    const std::vector<Expr> results = checked_scan(std::move(recurrence), trace);
    for (const ir::Step* step : steps) {
      if (!step->defines_local()) defined.emplace_back(step, arrays[step]->rows(results[first_states[step]]));
    }
    return Value();
  };
  if (passes.dimensions.size() != 1 || passes.count() < least_for_a_scan || !traced(passes, frame, work)) return false;
  for (auto& [step, rows] : defined)
    located(step->span(), [&] { define_elements(*step, passes, std::move(rows), frame); });
  return true;
}

bool run_rest_as_scan(const ir::Step& loop, Frame& frame, std::size_t count,
                      const std::function<Value(std::size_t)>& item, const std::function<void()>& run_body) {
  Context& context = frame.context;
  const auto holds_unknowns = [&](ir::Slot slot) { return !whole_of(frame[slot]).known(); };
  if (!context.takes_shortcuts || context.trace || context.prediction || loop.may_return || !item(1).scalar() ||
      std::ranges::none_of(loop.assigned, holds_unknowns))
    return false;
  std::map<ir::Slot, Value> variables;
  for (const ir::Slot slot : loop.assigned) variables[slot] = whole_of(frame[slot]);
  std::vector<Value> items;
  for (std::size_t k = 1; k < count; ++k) items.push_back(item(k));

  const auto work = [&](Trace& trace) {
    frame[loop.parts[0].slot] = trace.placeholder_for(collected(items, Axis(items.size())).array(""));
    std::map<ir::Slot, std::pair<std::shared_ptr<Unfinished>, Array>> arrays;  // with the labels that they write
    for (const ir::Step& step : loop.body) {
      const ir::Node* target =
          step.kind == Statement::Kind::definition && step.targets.empty() ? &step.parts[1] : nullptr;
      if (!target || target->code != ir::Node::Code::index || target->operands.size() != 2 ||
          !target->operands[0].is_local())
        continue;
      const ir::Slot slot = target->operands[0].slot;
      if (!variables.contains(slot) || arrays.contains(slot) || target->operands[1].code == ir::Node::Code::whole_axis)
        continue;
      const Value label = evaluate(target->operands[1], frame);
      if (!trace.varies(label)) continue;
      const Array labels = trace.spread(label, {Axis(trace.passes)});
      arrays[slot] = {std::make_shared<Unfinished>(variables[slot], IndexSet(labels).axis()), labels};
    }
    std::map<ir::Slot, Array> states;
    for (const auto& [slot, value] : variables) {
      require(!value.record());
      frame[slot] =
          arrays.contains(slot) ? Value(arrays[slot].first) : Value(states[slot] = state_like(value.array(""), trace));
    }
    run_body();

    Recurrence recurrence{trace.passes};
    std::map<ir::Slot, std::size_t> first_states;
    for (const auto& [slot, value] : variables) {
      first_states[slot] = recurrence.states.size();
      if (states.contains(slot)) {
        recurrence.states.push_back(
            {states[slot].data, value.array("").data, next_state(states[slot], whole_of(frame[slot]).array(""))});
      } else {
        require(frame[slot].object<Unfinished>() == arrays[slot].first.get());
        arrays[slot].first->add_states(trace, recurrence);
      }
    }
    const std::vector<Expr> results = checked_scan(std::move(recurrence), trace);
    for (const auto& [slot, value] : variables) {
      const Expr& rows = results[first_states[slot]];
      if (states.contains(slot)) {
        states[slot].data = slice(rows, rows.size() - states[slot].data.size(), states[slot].data.size());
        frame[slot] = states[slot];
      } else {
        frame[slot] = with_elements(value.array(""), arrays[slot].second, arrays[slot].first->rows(rows));
      }
    }
    return Value();
  };
  if (traced(count - 1, context, work)) return true;
  for (const auto& [slot, value] : variables) frame[slot] = value;
  return false;
}

}  // namespace bmod
