// Rows that only sum up other rows, and so are no observations.
#pragma once

#include <span>
#include <vector>

#include "lang/values/value.hpp"

namespace bmod {

struct ColumnView {
  std::string_view name;
  Element element;
  std::span<const double> values;
  std::span<const double> labels;  // of a column of texts: its codes, most of them once
};

struct Totals {
  std::vector<std::size_t> rows;        // from 0, in order
  std::optional<std::size_t> doubtful;  // a first or last row that is named as a total, but is not one
  bool has_statistics = false;          // such as a row of means
};

// A total is named as one, or has no label and is the first or last row. Subtotals count too, and so do the statistics
// at the foot of a sheet.
Totals find_totals(std::span<const ColumnView> columns, std::size_t rows);

std::string label_of_row(std::span<const ColumnView> columns, std::size_t row);
Diagnostic totals_left_out(const Totals& totals, std::string_view file, std::string_view place, std::string_view label);
Diagnostic doubtful_total(const Totals& totals, std::string_view file, std::string_view label);

// Takes such rows out of each table within the data.
Value without_totals(const Value& data, std::string_view file, std::vector<Diagnostic>& warnings);

}  // namespace bmod
