// Where parsing goes on after a fault, so that the next fault is found too, and none is told twice.
#include <algorithm>

#include "lang/syntax/phrases.hpp"

namespace bmod::syntax {
namespace {

std::size_t indentation_at(std::string_view text, std::size_t position) {
  const std::size_t line = position == 0 ? 0 : text.rfind('\n', position - 1) + 1;
  return std::min(text.find_first_not_of(" \t", line), text.size()) - line;
}

std::string_view from_next_word(std::string_view text, std::size_t position) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n", position), text.size()));
}

bool goes_on(char last, std::string_view rest) {
  return std::string_view("+-*/%@^=~,<>").find(last) != std::string_view::npos || rest.starts_with("then ") ||
         rest.starts_with("else ") || rest.starts_with('{');
}

// The last character of the comment or the text that starts here.
std::size_t end_of_aside(std::string_view text, std::size_t first) {
  std::size_t i = first;
  while (i + 1 < text.size() && text[i + 1] != '\n') {
    ++i;
    if (text[first] == '"' && text[i] == '"') break;
    if (text[first] == '"' && text.substr(i).starts_with("\\\"")) ++i;
  }
  return i;
}

}  // namespace

// It ends where its brackets balance. If they never do, it ends before the first line that is indented no further.
std::size_t end_of_faulty_statement(std::string_view text, std::size_t start, bool is_in_block) {
  constexpr std::string_view openers = "([{", closers = ")]}";
  const std::size_t indentation = indentation_at(text, start);
  std::size_t by_indentation = text.size();
  std::string open;
  char last = ' ';
  for (std::size_t i = start; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '#' || c == '"') i = end_of_aside(text, i);
    if (c == '}' && is_in_block && open.find('}') == std::string::npos) return std::min(i, by_indentation);
    if (const std::size_t k = openers.find(c); k != std::string_view::npos) open += closers[k];
    if (closers.find(c) != std::string_view::npos && !open.empty()) {
      if (open.back() != c) break;
      open.pop_back();
    }
    if (c == ';' && open.empty()) return i;
    if (c == '\n') {
      const std::string_view rest = from_next_word(text, i);
      if (open.empty() && !goes_on(last, rest)) return i;
      const bool may_start = !rest.empty() && closers.find(rest[0]) == std::string_view::npos && rest[0] != '#';
      if (may_start && indentation_at(text, text.size() - rest.size()) <= indentation)
        by_indentation = std::min(by_indentation, i);
    }
    if (c != '#' && c != ' ' && c != '\t' && c != '\r' && c != '\n') last = c;
  }
  return open.empty() ? text.size() : by_indentation;
}

}  // namespace bmod::syntax
