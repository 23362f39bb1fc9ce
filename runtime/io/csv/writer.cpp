#include "runtime/io/csv/writer.hpp"

#include <algorithm>

#include "lang/base/interrupt.hpp"
#include "lang/base/text.hpp"
#include "lang/graph/math.hpp"
#include "runtime/io/csv/scanner.hpp"
#include "runtime/io/digits.hpp"

namespace bmod::csv {
namespace {

struct Table {
  std::vector<std::string> names;
  std::vector<Array> columns;
  std::size_t rows = 0;

  void add(std::string name, Array column) {
    rows = column.data.size();
    names.push_back(std::move(name));
    columns.push_back(std::move(column));
  }
};

Error not_flat(const Value& value) {
  return Error("{} does not fit the rows and columns of a CSV file", value.describe())
      .hint("write it to a file whose name ends in .json");
}

Table table_of_array(const Array& x) {
  Table table;
  if (!x.shape.empty() && !x.shape[0].is_plain())
    table.add("index", {Expr(x.shape[0].labels()), {}, x.shape[0].element()});
  if (x.shape.size() < 2) {
    table.add("value", x);
    return table;
  }
  const Axis& across = x.shape[1];
  const std::size_t rows = x.shape[0].length();
  const Expr by_column = transpose(x.data, rows, across.length());
  for (std::size_t j = 0; j < across.length(); ++j) {
    table.add(across.is_text() ? text_of(across.label(j)) : "column_" + written(across.label(j), across.element()),
              {slice(by_column, j * rows, rows), {}, x.element});
  }
  return table;
}

bool is_single(const Value& value) {
  return value.scalar() || (value.boxed_array() && value.boxed_array()->shape.empty());
}

Table table_of(const Value& value) {
  const Record* record = value.record();
  if (record && (record->rows() || std::ranges::all_of(record->values, is_single))) {
    Table table;
    for (std::size_t k = 0; k < record->names.size(); ++k)
      table.add(record->names[k], record->values[k].array("a column"));
    // Rows that are indexed by text keep their labels, unless a column has them already.
    const Axis rows = record->rows() ? table.columns[0].shape[0] : Axis();
    const auto holds_labels = [&](const Array& column) {
      return std::ranges::equal(column.data.values(), rows.labels());
    };
    if (rows.is_text() && std::ranges::none_of(table.columns, holds_labels)) {
      table.names.insert(table.names.begin(), "index");
      table.columns.insert(table.columns.begin(), {Expr(rows.labels()), {}, Element::text});
    }
    return table;
  }
  if (!value.is_array_like() || value.array("").shape.size() > 2) throw not_flat(value);
  return table_of_array(value.array(""));
}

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
  const Table table = table_of(value);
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
