// simdjson reads a text whole, on one thread, and its index is as large as the numbers. So the long arrays of a
// document are taken out of it, to be read piece by piece.
#pragma once

#include <map>

#include "runtime/io/text_file.hpp"

namespace bmod::json {

struct LongArray {
  std::vector<std::string_view> pieces;  // each is some whole items, with commas between them
  std::size_t commas = 0;
};

struct Outline {
  std::string text;                         // with [] for each long array
  std::map<std::size_t, LongArray> arrays;  // by where that is
};

// Only arrays without objects are taken, and of those the outermost. Nothing is checked.
Outline outline_of(const TextFile& file);

}  // namespace bmod::json
