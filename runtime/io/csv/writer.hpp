// Known values as the text of a CSV or TSV file, in the form that `read` takes back.
#pragma once

#include "lang/values/value.hpp"

namespace bmod::csv {

std::string text_of_table(const Value& value, char separator);

}  // namespace bmod::csv
