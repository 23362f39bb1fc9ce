// Tables for a document. Numbers have the digits that hold, or as many as are asked for, and texts stay text.
#pragma once

#include "lang/values/value.hpp"

namespace bmod {

std::string markdown_table(const Value& value, std::optional<int> digits);
std::string latex_table(const Value& value, std::optional<int> digits);  // a tabular that needs no package

}  // namespace bmod
