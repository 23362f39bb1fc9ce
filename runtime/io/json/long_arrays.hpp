// A long array is cut into pieces, which threads can read, and counted, so that its numbers are stored only once.
#pragma once

#include <vector>

#include "runtime/io/text_file.hpp"

namespace bmod::json {

struct LongArray {
  std::vector<std::string_view> pieces;  // each is some whole items, with commas between them
  std::size_t commas = 0;
  std::size_t length = 0;  // in bytes, with the brackets
};

// Of the array that opens `text`, a part of the file. No pieces if it is short or holds an object. Nothing is checked.
LongArray cut_up(const TextFile& file, std::string_view text);

}  // namespace bmod::json
