// Where a table starts in its file, and what separates its cells.
#pragma once

#include "runtime/io/csv/scanner.hpp"
#include "runtime/io/read.hpp"

namespace bmod::csv {

struct Layout {
  char separator;
  Row header;
  Scanner body;  // at the row after the header
};

Layout find_layout(const TextFile& file, const ReadOptions& options);

}  // namespace bmod::csv
