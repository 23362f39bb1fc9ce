// What a script can say about how a file is to be read.
#pragma once

#include "lang/values/arguments.hpp"

namespace bmod {

constexpr std::string_view read_signature = "read(path, sep=, decimal=, skip=, header=, totals=, na=, encoding=)";
constexpr std::string_view read_help =
    "A table from CSV, TSV, JSON Lines or columns between spaces, or a record from JSON. The path is relative to the "
    "script.";

struct ReadOptions {
  std::optional<std::string> separator, decimal, encoding;
  std::optional<std::vector<std::string>> na;
  std::size_t skip = 0;
  std::optional<bool> header;  // unsaid, there is one, and it is not all numbers
  bool totals = false;         // whether rows that add up the others are kept

  auto operator<=>(const ReadOptions&) const = default;
};

// From arguments bound to `read_signature`.
ReadOptions read_options(const Bound& call);

}  // namespace bmod
