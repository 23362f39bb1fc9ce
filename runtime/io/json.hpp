// Known values as JSON text, by the rules of `--json`: `missing` is null, and "inf", "-inf" and "nan" are texts.
#pragma once

#include "lang/values/value.hpp"

namespace bmod {

// A scalar, an array or a record. An axis that is not indexed by 1..n makes an object.
std::string json_of(const Value& value);
std::string json_of(double number);
std::string json_quoted(std::string_view text, std::string_view also_escaped = "");

}  // namespace bmod
