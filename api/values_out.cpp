#include "api/values_out.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/text.hpp"
#include "lang/values/list.hpp"

namespace bmod::api {

bmod_value ValueTree::node_of(const Value& value) {
  const Record* record = value.record();
  const auto* list = value.object<List>();
  if (record == nullptr && list == nullptr) {
    if (!value.object()) return node_of(value.array("an answer"));
    static constexpr double first = 0;
    const auto& texts = text_lists_.emplace_back(1, kept(value.describe()));
    return {.kind = BMOD_TEXTS, .numbers = &first, .count = 1, .texts = texts.data()};
  }
  std::vector<bmod_value> items;
  for (const Value& item : record != nullptr ? record->values : list->items) items.push_back(node_of(item));
  for (std::size_t k = 0; record != nullptr && k < items.size(); ++k) items[k].name = kept(record->names[k]);
  const std::vector<bmod_value>& own = items_.emplace_back(std::move(items));
  return {.kind = record != nullptr ? BMOD_RECORD : BMOD_LIST, .count = own.size(), .items = own.data()};
}

bmod_value ValueTree::node_of(const Array& array) {
  bmod_value node{.kind = array.element == Element::boolean ? BMOD_BOOLEANS : BMOD_NUMBERS, .rank = array.shape.size()};
  Expr numbers = array.data;
  if (array.element == Element::text) {
    std::vector<const char*>& texts = text_lists_.emplace_back();
    std::unordered_map<double, double> positions;
    std::vector<double> codes = numbers->values;
    for (double& code : codes) {
      if (std::isnan(code)) continue;
      const auto [place, is_new] = positions.try_emplace(code, static_cast<double>(texts.size()));
      if (is_new) texts.push_back(text_of(code).c_str());
      code = place->second;
    }
    numbers = Expr(std::move(codes));
    node.kind = BMOD_TEXTS;
    node.count = texts.size();
    node.texts = texts.data();
  }
  node.numbers = numbers_.emplace_back(std::move(numbers))->values.data();
  if (array.shape.empty()) return node;

  std::vector<std::size_t>& shape = shapes_.emplace_back();
  std::vector<bmod_value> labels;
  for (const Axis& axis : array.shape) {
    shape.push_back(axis.length());
    labels.push_back(axis.is_plain() ? bmod_value{} : node_of(Value::vector(axis.labels(), axis.element())));
  }
  node.shape = shape.data();
  if (!std::ranges::all_of(array.shape, &Axis::is_plain)) node.labels = items_.emplace_back(std::move(labels)).data();
  return node;
}

}  // namespace bmod::api
