// The order of a column's values. Texts go by their spelling, unless they came as a factor with an order of its own.
#pragma once

#include "lang/values/value.hpp"

namespace bmod {

struct LevelOrder {
  std::vector<double> codes;
  bool is_ranked = false;  // the order is one of size, as from "low" to "high", and not only of listing
};

std::shared_ptr<const TextColumn> with_order(const TextColumn& column, LevelOrder order);
const LevelOrder* order_of(const Array& column);  // or null
bool is_ranked(const Array& column);

// Sorts values as the column orders them. Texts that its order lacks come last.
void sort_as_in(const Array& column, std::vector<double>& values);

// The place of each text in the order. One that it lacks is an error.
Array ranks_in(const LevelOrder& order, const Array& texts);

}  // namespace bmod
