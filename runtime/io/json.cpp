#include "runtime/io/json.hpp"

#include <cmath>

#include "lang/base/text.hpp"
#include "lang/values/list.hpp"
#include "runtime/io/escapes.hpp"
#include "runtime/io/numbers.hpp"

namespace bmod {
namespace {

std::string json_of(double value, Element element) {
  if (is_missing(value) || element == Element::number) return bmod::json_of(value);
  return element == Element::text ? json_quoted(text_of(value)) : written(value, element);
}

// An array, or an object if the axis has labels. `append_item` writes the item at a position.
template <typename AppendItem>
void append_along(std::string& out, const Axis& axis, AppendItem append_item) {
  out += axis.is_plain() ? '[' : '{';
  for (std::size_t i = 0; i < axis.length(); ++i) {
    if (i > 0) out += ", ";
    if (!axis.is_plain()) {
      const std::string label = json_of(axis.label(i), axis.element());
      out += (axis.is_text() ? label : json_quoted(label)) + ": ";
    }
    append_item(i);
  }
  out += axis.is_plain() ? ']' : '}';
}

void append_array(std::string& out, const Array& array, std::size_t axis, std::size_t position) {
  if (axis == array.shape.size()) {
    out += json_of(array.data.value(position), array.element);
    return;
  }
  append_along(out, array.shape[axis],
               [&](std::size_t i) { append_array(out, array, axis + 1, position * array.shape[axis].length() + i); });
}

void append_value(std::string& out, const Value& value) {
  if (const Record* record = value.record()) {
    out += '{';
    for (std::size_t k = 0; k < record->names.size(); ++k) {
      out += (k > 0 ? ", " : "") + json_quoted(record->names[k]) + ": ";
      append_value(out, record->values[k]);
    }
    out += '}';
  } else if (const auto* list = value.object<List>()) {
    append_along(out, list->axis, [&](std::size_t i) { append_value(out, list->items[i]); });
  } else {
    const Array array = value.array("a value written as JSON");
    if (!array.data.known()) throw Error("only known values can be written as JSON, but this depends on an unknown");
    append_array(out, array, 0, 0);
  }
}

}  // namespace

std::string json_of(const Value& value) {
  std::string out;
  append_value(out, value);
  return out;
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
