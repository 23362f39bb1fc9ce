// A known value as the rows and columns of a file.
#pragma once

#include "lang/values/value.hpp"

namespace bmod {

struct FlatTable {
  std::vector<std::string> names;
  std::vector<Array> columns;
  std::size_t rows = 0;

  void add(std::string name, Array column);
};

// A table as it is, and a record of single values as one row. A vector is the column `value`, and a matrix has a
// column for each of its own; labels of rows come first, as the column `index`. `format` is for the error.
FlatTable flat_table(const Value& value, std::string_view format);

}  // namespace bmod
