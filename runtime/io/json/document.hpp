// A value from JSON: objects are records, an array of objects is a table, and nested arrays are rows.
// JSON Lines is read as the array of its lines.
#pragma once

#include "lang/values/value.hpp"
#include "runtime/io/text_file.hpp"

namespace bmod::json {

Value read_document(const TextFile& file);

}  // namespace bmod::json
