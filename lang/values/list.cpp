#include "lang/values/list.hpp"

#include <algorithm>

namespace bmod {

Value collected(std::vector<Value> items, const Axis& axis) {
  const auto like_first = [&](const Value& item) {
    return item.scalar() && item.scalar()->element == items[0].scalar()->element;
  };
  if (!items.empty() && items[0].scalar() && std::ranges::all_of(items, like_first)) {
    std::vector<double> numbers;
    for (const Value& item : items) numbers.push_back(item.scalar()->value);
    return Array{Expr(std::move(numbers)), {axis}, items[0].scalar()->element};
  }
  if (!std::ranges::all_of(items, &Value::is_array_like)) return std::make_shared<List>(std::move(items), axis);
  std::vector<Array> rows;
  for (const Value& item : items) rows.push_back(item.array("an item"));
  // Rows of numbers that differ in length are a slip; a list of unknowns, as for `integrate=`, is not.
  const bool is_ragged =
      std::ranges::any_of(rows, [&](const Array& row) { return !same_lengths(row.shape, rows[0].shape); });
  if (is_ragged && std::ranges::none_of(items, &Value::known)) return std::make_shared<List>(std::move(items), axis);
  return stack(rows, axis);
}

}  // namespace bmod
