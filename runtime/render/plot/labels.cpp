#include "runtime/render/plot/labels.hpp"

#include <algorithm>

#include "runtime/render/terminal.hpp"

namespace bmod {

std::string fitted(std::string_view text, std::size_t cells) {
  std::string whole = printable(text), start;
  if (display_width(whole) <= cells) return whole;
  std::size_t used = 1;
  for (const std::string_view character : characters_of(whole)) {
    used += display_width(character);
    if (used > cells) break;
    start += character;
  }
  return cells == 0 ? "" : start + "…";
}

std::vector<std::string> wrapped(std::string_view text, std::size_t cells) {
  std::vector<std::string> lines;
  for (std::size_t first = 0, end = 0; first < text.size(); first = end + 1) {
    end = std::min(text.find(' ', first), text.size());
    const std::string word = fitted(text.substr(first, end - first), cells);
    if (!lines.empty() && display_width(lines.back()) + 1 + display_width(word) <= cells) {
      lines.back() += " " + word;
    } else {
      lines.push_back(word);
    }
  }
  return lines;
}

}  // namespace bmod
