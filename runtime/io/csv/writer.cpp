#include "runtime/io/csv/writer.hpp"

#include <algorithm>

#include "lang/base/interrupt.hpp"
#include "lang/base/text.hpp"
#include "runtime/io/csv/scanner.hpp"
#include "runtime/io/digits.hpp"
#include "runtime/io/flat_table.hpp"

namespace bmod::csv {
namespace {

void append_quoted(std::string& out, std::string_view text) {
  out += looks_like_formula(text) ? "\"'" : "\"";
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  out += '"';
}

void append_name(std::string& out, std::string_view name) {
  if (name.empty() || name.find_first_of("\",;\t\r\n") != name.npos || looks_like_formula(name))
    return append_quoted(out, name);
  out += name;
}

// Texts are always quoted, so that "NA" stays a label.
void append_cell(std::string& out, double value, Element element) {
  if (is_missing(value)) return;
  if (element == Element::text) return append_quoted(out, text_of(value));
  out += element == Element::boolean ? written(value, element) : std::isnan(value) ? "NaN" : spelling_of(value);
}

}  // namespace

std::string text_of_table(const Value& value, char separator) {
  if (!value.known()) throw Error("only known values can be written to a file, but this depends on an unknown");
  const FlatTable table = flat_table(value, "CSV");
  std::string out;
  for (std::size_t k = 0; k < table.names.size(); ++k) {
    if (k > 0) out += separator;
    append_name(out, table.names[k]);
  }
  out += '\n';
  for (std::size_t i = 0; i < table.rows; ++i) {
    poll_interrupt();
    // A row of nothing but empty cells could be dropped on reading.
    if (std::ranges::all_of(table.columns, [&](const Array& column) { return is_missing(column.data.value(i)); }))
      out += "NA";
    for (std::size_t k = 0; k < table.columns.size(); ++k) {
      if (k > 0) out += separator;
      append_cell(out, table.columns[k].data.value(i), table.columns[k].element);
    }
    out += '\n';
  }
  return out;
}

}  // namespace bmod::csv
