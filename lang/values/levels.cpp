#include "lang/values/levels.hpp"

#include <algorithm>

#include "lang/base/text.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

// The order rides with the column, as its deleter.
struct OrderKeeper {
  LevelOrder order;
  void operator()(const TextColumn* column) const { delete column; }
};

}  // namespace

std::shared_ptr<const TextColumn> with_order(const TextColumn& column, LevelOrder order) {
  return {new TextColumn(column), OrderKeeper{std::move(order)}};
}

const LevelOrder* order_of(const Array& column) {
  const auto* keeper = std::get_deleter<OrderKeeper>(column.why_text);
  return keeper != nullptr ? &keeper->order : nullptr;
}

bool is_ranked(const Array& column) { return order_of(column) != nullptr && order_of(column)->is_ranked; }

void sort_as_in(const Array& column, std::vector<double>& values) {
  if (column.element != Element::text) return (void)std::ranges::sort(values);
  std::ranges::sort(values, [](double a, double b) { return text_of(a) < text_of(b); });
  const LevelOrder* order = order_of(column);
  if (order == nullptr) return;
  const Axis levels(order->codes, Element::text);
  std::ranges::stable_sort(values, {}, [&](double code) { return levels.position(code).value_or(unmatched); });
}

Array ranks_in(const LevelOrder& order, const Array& texts) {
  if (!texts.data.known()) {
    Expr ranks = 0.0;
    for (std::size_t k = 0; k < order.codes.size(); ++k)
      ranks = ranks + static_cast<double>(k) * equal(texts.data, order.codes[k]);
    return {ranks, texts.shape};
  }
  const Axis levels(order.codes, Element::text);
  std::vector<double> ranks = texts.data->values;
  for (double& rank : ranks) {
    if (is_missing(rank)) continue;
    const auto position = levels.position(rank);
    if (!position) throw Error("{} is not one of the levels {}", written(rank, Element::text), levels.describe());
    rank = *position;
  }
  return {Expr(std::move(ranks)), texts.shape};
}

}  // namespace bmod
