// Data files: CSV and its relatives, and JSON.
#pragma once

#include <filesystem>

#include "runtime/io/read_options.hpp"

namespace bmod {

// A table for CSV, and whatever a JSON file holds. Messages call the file `shown_as`, and carry no span.
Value read_data(const std::filesystem::path& path, std::string_view shown_as, const ReadOptions& options,
                std::vector<Diagnostic>& warnings);

// A script's texts are composed, but a name on disk need not be. This is the path that looks like the one given.
std::filesystem::path as_on_disk(const std::filesystem::path& path);

// The bytes of a file, or an error that says why not.
std::string read_file(const std::filesystem::path& path, std::string_view shown_as);

}  // namespace bmod
