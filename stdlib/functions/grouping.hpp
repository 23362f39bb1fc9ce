// `by=` and `weights=` of a reduction.
#pragma once

#include "lang/values/arguments.hpp"

namespace bmod {

// The elements of `x`, each in a group and with a weight.
struct Groups {
  explicit Groups(const Bound& call);

  Expr data, weights;
  Index group_of;
  Shape shape;  // of the result: the levels, or no axis

  Expr total_of(const Expr& values) const;  // weighted, for each group
  Expr total() const { return total_of(data); }
  Expr mean() const;
  Expr variance() const;  // with the total weight less 1
  Expr sd() const;
  // What `reduce` gives for each group's elements, of which each is repeated by its weight.
  Value each(const Bound& call, Value (*reduce)(const Bound&)) const;
};

// The position of each known label among the sorted levels, and those levels.
std::pair<Index, Axis> grouped_by(const Array& by);

// An index is a whole number or a text, so other levels are indexed by their spelling.
Axis axis_of_levels(std::vector<double> values, Element element);

}  // namespace bmod
