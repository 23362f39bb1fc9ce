// Data files: CSV and its relatives, and JSON.
#pragma once

#include <filesystem>

#include "lang/values/value.hpp"

namespace bmod {

struct ReadOptions {
  std::optional<std::string> separator, decimal, encoding;
  std::optional<std::vector<std::string>> na;
  std::size_t skip = 0;
  std::size_t threads = 1;
};

// A table for CSV, and whatever a JSON file holds. Messages call the file `shown_as`, and carry no span.
Value read_data(const std::filesystem::path& path, std::string_view shown_as, const ReadOptions& options,
                std::vector<Diagnostic>& warnings);

// The bytes of a file, or an error that says why not.
std::string read_file(const std::filesystem::path& path, std::string_view shown_as);

}  // namespace bmod
