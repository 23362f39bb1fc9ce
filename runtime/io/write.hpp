// Writing files. A file appears whole or not at all, and a failure leaves an older one as it was.
#pragma once

#include <filesystem>

#include "lang/values/value.hpp"

namespace bmod {

// Errors name `shown_as`, if it is given.
void write_file(const std::filesystem::path& path, std::string_view contents,
                const std::filesystem::path& shown_as = {});

// A known table, array or record, as CSV, TSV or JSON by the path's ending.
void write_data(const std::filesystem::path& path, const Value& value);

}  // namespace bmod
