#include "runtime/script/predict/sides.hpp"

#include <algorithm>

#include "lang/values/list.hpp"
#include "runtime/script/machine/closure.hpp"
#include "runtime/script/machine/contents.hpp"

namespace bmod {

// A record holds the sides of each of its fields, so that those stay apart.
Value Sides::with(const Value& fitted, const Value& kept, const Value& now) const {
  const Record* model = (kept.record() ? kept : fitted).record();
  const auto is_alike = [&](const Value& side) {
    return side.record() ? side.record()->names == model->names : side.object<Fault>() != nullptr;
  };
  if (model && is_alike(fitted) && is_alike(kept) && is_alike(now)) {
    Record record = *model;
    for (std::size_t k = 0; k < record.values.size(); ++k) {
      const auto field = [&](const Value& side) { return side.record() ? side.record()->values[k] : side; };
      record.values[k] = with(field(fitted), field(kept), field(now));
    }
    return record;
  }
  auto made = std::make_shared<Sides>(*this);
  made->values = {fitted, kept, now};
  return made;
}

Value Sides::changed(const std::function<Value(const Value&)>& change) const {
  return with(change(values[0]), change(values[1]), change(values[2]));
}

void Sides::absorb(const Sides& other) {
  for (const Pass& pass : other.passes) {
    const auto same = std::ranges::find(passes, pass.loop, &Pass::loop);
    same == passes.end() ? passes.push_back(pass) : (void)(same->by_position = same->by_position || pass.by_position);
  }
  for (const Loss& loss : other.losses) {
    if (std::ranges::none_of(losses, [&](const Loss& old) { return old.at == loss.at && old.rows == loss.rows; }))
      losses.push_back(loss);
  }
}

Value side_of(const Value& value, Side side) {
  if (!value.object() && !value.record()) return value;
  return with_leaves(value,
                     [&](const Value& leaf) { return leaf.object<Sides>() ? (*leaf.object<Sides>())[side] : leaf; });
}

void for_each_sides(const Value& value, const std::function<void(const Sides&)>& visit) {
  const auto visit_leaf = [&](const Value& leaf) {
    if (const auto* sides = leaf.object<Sides>()) visit(*sides);
  };
  for_each_leaf(value, visit_leaf);
  if (!value.object<Closure>()) return;
  for (const Place& place : reach_of(value)) for_each_leaf(place.binding()->value, visit_leaf);
}

Value if_agreed(const Value& value) {
  const auto* sides = value.object<Sides>();
  if (!sides || sides->values[1].object<Fault>()) return value;
  const bool is_of_one_row = !sides->passes.empty() &&
                             std::ranges::none_of(axes_of(value), [](const Identity& axis) { return axis != nullptr; });
  const auto agrees = [&](const Value& side) { return side.is_same(sides->values[1]); };
  return is_of_one_row || std::ranges::all_of(sides->values, agrees) ? sides->values[1] : value;
}

Value influenced(Value value, const Value& test) {
  const auto* chooser = test.object<Sides>();
  if (!chooser || chooser->passes.empty()) return value;
  return with_leaves(value, [&](const Value& leaf) {
    const auto* sides = leaf.object<Sides>();
    Sides made = sides ? *sides : Sides();
    made.absorb(*chooser);
    return made.with(side_of(leaf, Side::fitted), side_of(leaf, Side::kept), side_of(leaf, Side::now));
  });
}

std::vector<Identity> axes_of(const Value& value) {
  if (const Array* array = value.boxed_array()) return identities_of(array->shape);
  if (const auto* sides = value.object<Sides>())
    return axes_of((*sides)[sides->values[1].object<Fault>() ? Side::fitted : Side::kept]);
  if (const auto* cells = value.object<Cells>()) return cells->identities();
  if (const auto* distribution = value.object<Distribution>()) return identities_of(distribution->shape());
  const auto* list = value.object<List>();
  std::vector<Identity> all = list ? std::vector{list->axis.identity} : std::vector<Identity>();
  for (const Value& inner : list ? list->items : value.record() ? value.record()->values : std::span<const Value>())
    std::ranges::copy(axes_of(inner), std::back_inserter(all));
  return all;
}

// Of several loops, as in x[t - k], the longest is the one over the rows.
Identity row_of(const Value& value) {
  const auto* sides = value.object<Sides>();
  if (!sides || !sides->is_position || sides->passes.empty()) return nullptr;
  return std::ranges::max_element(sides->passes, {}, &Sides::Pass::length)->rows;
}

}  // namespace bmod
