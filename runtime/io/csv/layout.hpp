// Where a table starts in its file, and what separates its cells.
#pragma once

#include "runtime/io/csv/scanner.hpp"
#include "runtime/io/read.hpp"

namespace bmod::csv {

struct Layout {
  char separator;
  Row header;    // with an empty cell above any row names. Without a header, the first row
  Scanner body;  // at the first row of data
  bool has_row_names = false;
};

Layout find_layout(const TextFile& file, const ReadOptions& options);

bool has_number(const Row& row);
// Whether there is a number, and nothing else but gaps.
bool is_all_numbers(const Row& row);

}  // namespace bmod::csv
