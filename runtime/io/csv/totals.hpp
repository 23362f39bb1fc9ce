// Rows that only add up other rows, and so are no observations.
#pragma once

#include <span>
#include <vector>

#include "runtime/io/csv/column.hpp"

namespace bmod::csv {

struct Totals {
  std::vector<std::size_t> rows;        // from 0, in order
  std::optional<std::size_t> doubtful;  // a first or last row that is named as a total, but is not one
};

// A total is named as one, or has no label and is the first or last row. Subtotals count too.
Totals find_totals(std::span<const Column> columns, std::size_t rows);

}  // namespace bmod::csv
