// Writing to a terminal, or to whatever stands in for one.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace bmod {

enum class Tone { strong, faint, error, warning };

struct Terminal {
  bool colour = false;
  std::size_t width = 120;

  static Terminal of(std::FILE* stream);
  std::string styled(std::string_view text, Tone tone) const;
};

// The cells that UTF-8 text takes up.
std::size_t display_width(std::string_view text);

std::vector<std::string_view> characters_of(std::string_view text);

// Users' text with its control characters and overrides of direction spelt out, so that it cannot command the terminal.
std::string printable(std::string_view text);
std::string printable_lines(std::string_view text);  // the same, but line breaks stay

// Rows of cells, aligned: the first column to the left, and the others to the right.
std::string aligned(const std::vector<std::vector<std::string>>& rows, std::string_view indent);

}  // namespace bmod
