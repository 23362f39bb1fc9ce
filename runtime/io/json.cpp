#include "runtime/io/json.hpp"

#include <fmt/format.h>

#include <cmath>

#include "lang/base/text.hpp"
#include "lang/values/list.hpp"
#include "runtime/io/digits.hpp"
#include "runtime/io/escapes.hpp"

namespace bmod {
namespace {

std::string json_of(double value, Element element) {
  if (is_missing(value) || element == Element::number) return bmod::json_of(value);
  return element == Element::text ? json_quoted(text_of(value)) : written(value, element);
}

std::string array_json(const Array& array, std::size_t axis, std::size_t position) {
  if (axis == array.shape.size()) return json_of(array.data.value(position), array.element);
  const Axis& along = array.shape[axis];
  return json_along(along, [&](std::size_t i) { return array_json(array, axis + 1, position * along.length() + i); });
}

}  // namespace

JsonObject& JsonObject::add(std::string_view key, std::string_view json) {
  members_.append(members_.empty() ? "" : ", ").append(json_quoted(key)).append(": ").append(json);
  return *this;
}

std::string json_list(const std::vector<std::string>& items, std::string_view separator) {
  return fmt::format("[{}]", fmt::join(items, separator));
}

std::string json_along(const Axis& axis, const std::function<std::string(std::size_t)>& item) {
  if (axis.is_plain()) {
    std::string list = "[";
    for (std::size_t i = 0; i < axis.length(); ++i) list.append(i > 0 ? ", " : "").append(item(i));
    return std::move(list) + ']';
  }
  JsonObject object;
  for (std::size_t i = 0; i < axis.length(); ++i)
    object.add(axis.is_text() ? text_of(axis.label(i)) : json_of(axis.label(i), axis.element()), item(i));
  return object.text();
}

std::string json_of(const Record& record, std::string (*field_json)(const Value&)) {
  JsonObject object;
  for (std::size_t k = 0; k < record.names.size(); ++k) object.add(record.names[k], field_json(record.values[k]));
  return object.text();
}

std::string json_of(const Value& value) {
  if (value.record()) return json_of(*value.record(), json_of);
  if (const auto* list = value.object<List>())
    return json_along(list->axis, [&](std::size_t i) { return json_of(list->items[i]); });
  const Array array = value.array("a value written as JSON");
  if (!array.data.known()) throw Error("only known values can be written as JSON, but this depends on an unknown");
  return array_json(array, 0, 0);
}

std::string json_of(double number) {
  if (is_missing(number)) return "null";
  return std::isfinite(number) ? spelling_of(number) : json_quoted(written(number));
}

// A file name need not be UTF-8, but JSON must be.
std::string json_quoted(std::string_view text, std::string_view also_escaped) {
  const auto spell = [](int c) -> std::string {
    return c == '\n' ? "\\n" : c == '\\' ? "\\\\" : c == '"' ? "\\\"" : fmt::format("\\u{:04x}", c < 0 ? 0xFFFD : c);
  };
  return '"' + with_escapes(text, spell, std::string("\"\\").append(also_escaped)) + '"';
}

}  // namespace bmod
