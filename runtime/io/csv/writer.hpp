// Known values as the text of a CSV or TSV file, in the form that `read` takes back.
#pragma once

#include "lang/values/value.hpp"

namespace bmod::csv {

// A table as it is, and a record of single values as one row. A vector is the column `value`, and a matrix has a
// column for each of its own; labels of rows come first, as the column `index`.
std::string text_of_table(const Value& value, char separator);

}  // namespace bmod::csv
