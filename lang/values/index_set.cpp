#include "lang/values/index_set.hpp"

#include <algorithm>
#include <array>

#include "lang/graph/known_logs.hpp"
#include "lang/values/indexing.hpp"
#include "lang/values/list.hpp"

namespace bmod {

IndexSet::IndexSet(Value value) : value_(std::move(value)) {
  if (const auto* list = value_.object<List>()) {
    size_ = list->items.size();
  } else if (value_.record() && value_.record()->rows()) {
    size_ = *value_.record()->rows();
  } else {
    const Array array = value_.array("what follows `in`");
    if (array.shape.empty())
      throw Error("what follows `in` must be an array, but it is {}", value_.describe())
          .hint("write a range, such as 1..n");
    size_ = array.shape[0].length();
    value_ = array;
  }
}

Value IndexSet::operator[](std::size_t position) const {
  if (const Array* known = labels()) return Scalar{known->data.value(position), known->element};
  if (const auto* list = value_.object<List>()) return list->items[position];
  const Axis axis = value_.record() ? Axis(size_) : value_.boxed_array()->shape[0];
  return indexed(value_, std::array{Subscript{Scalar{axis.label(position), axis.element()}}}, "the set");
}

const Array* IndexSet::labels() const {
  const Array* array = value_.boxed_array();
  return array && array->shape.size() == 1 && is_just_numbers(array->data) ? array : nullptr;
}

Identity IndexSet::identity() const {
  if (const auto* list = value_.object<List>()) return list->axis.identity;
  if (!value_.record()) return value_.boxed_array()->shape[0].identity;
  const auto column = std::ranges::find_if(value_.record()->values, &Value::boxed_array);
  return column == value_.record()->values.end() ? nullptr : column->boxed_array()->shape[0].identity;
}

Axis IndexSet::axis() const {
  if (!labels())
    throw Error("an index set is a list of known whole numbers or texts, but this is {}", value_.describe());
  std::vector<double> keys = labels()->data->values;
  for (double& key : keys) {
    const auto whole = is_missing(key) ? std::nullopt : whole_number(key);
    if (!whole) throw Error("an index must be a whole number or a text, but one is {}", written(key));
    key = static_cast<double>(*whole);
  }
  Axis made(std::move(keys), labels()->element == Element::text ? Element::text : Element::number);
  made.identity = identity();
  return made;
}

}  // namespace bmod
