// A table from CSV, TSV or their kin.
#pragma once

#include "runtime/io/read.hpp"
#include "runtime/io/text_file.hpp"

namespace bmod::csv {

Value read_table(const TextFile& file, const ReadOptions& options, std::vector<Diagnostic>& warnings);

}  // namespace bmod::csv
