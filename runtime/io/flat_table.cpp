#include "runtime/io/flat_table.hpp"

#include <algorithm>

#include "lang/base/text.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

FlatTable table_of_array(const Array& x) {
  FlatTable table;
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

bool is_one_cell(const Value& value) {
  return value.scalar() || (value.boxed_array() && value.boxed_array()->shape.empty());
}

}  // namespace

void FlatTable::add(std::string name, Array column) {
  rows = column.data.size();
  names.push_back(std::move(name));
  columns.push_back(std::move(column));
}

FlatTable flat_table(const Value& value, std::string_view format) {
  const Record* record = value.record();
  if (record && (record->rows() || std::ranges::all_of(record->values, is_one_cell))) {
    FlatTable table;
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
  if (!value.is_array_like() || value.array("").shape.size() > 2) {
    throw Error("{} does not fit the rows and columns of a {} file", value.describe(), format)
        .hint("write it to a file whose name ends in .json");
  }
  return table_of_array(value.array(""));
}

}  // namespace bmod
