// `[a, b]` where the items do not stack into one array: distributions, models, records, arrays of unlike shapes.
#pragma once

#include "lang/values/value.hpp"

namespace bmod {

struct List : Object {
  explicit List(std::vector<Value> items, std::optional<Axis> labels = {})
      : axis(labels.value_or(Axis(items.size()))), items(std::move(items)) {
    for (const Value& item : this->items) bulk.add(item);
  }
  std::string describe() const override { return "a list"; }

  Axis axis;
  std::vector<Value> items;
};

// The items as one array if they stack, and otherwise as a List.
Value collected(std::vector<Value> items, const Axis& axis);

}  // namespace bmod
