#include "runtime/editor/positions.hpp"

#include <utf8proc.h>

#include <algorithm>

#include "lang/base/spelling.hpp"

namespace bmod::editor {
namespace {

// The first character with its accents: what composing may change as one.
std::string_view first_grapheme(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  utf8proc_int32_t last = 0, next = 0;
  utf8proc_ssize_t length = std::max<utf8proc_ssize_t>(1, utf8proc_iterate(bytes, std::ssize(text), &last));
  for (; length < std::ssize(text) && bytes[length] >= 0x80 && last >= 0; last = next) {
    const utf8proc_ssize_t more = utf8proc_iterate(bytes + length, std::ssize(text) - length, &next);
    if (more <= 0 || utf8proc_grapheme_break(last, next)) break;
    length += more;
  }
  return text.substr(0, length);
}

}  // namespace

std::size_t utf16_length(std::string_view text) {
  std::size_t units = 0;
  for (const char c : text) units += (c & 0xF8) == 0xF0 ? 2 : (c & 0xC0) != 0x80 ? 1 : 0;
  return units;
}

Positions::Positions(std::string_view typed) {
  const bool has_mark = typed.starts_with("\xEF\xBB\xBF");
  marks_.push_back({0, {0, has_mark ? 1U : 0U}});
  for (typed.remove_prefix(has_mark ? 3 : 0); !typed.empty();) {
    const bool ends_line = typed[0] == '\n' || typed[0] == '\r';
    const std::string_view piece = typed.starts_with("\r\n") ? typed.substr(0, 2) : first_grapheme(typed);
    typed.remove_prefix(piece.size());
    Mark& last = marks_.back();
    if (piece.size() == 1 && !ends_line) {
      script_ += piece[0];
      ++last.plain;
      continue;
    }
    script_ += composed(piece);
    const Position next{last.position.line, last.position.column + last.plain + utf16_length(piece)};
    marks_.push_back({script_.size(), ends_line ? Position{next.line + 1, 0} : next});
  }
}

Position Positions::of(std::size_t offset) const {
  const Mark& mark = *std::prev(std::ranges::upper_bound(marks_, offset, {}, &Mark::offset));
  return {mark.position.line, mark.position.column + std::min(offset - mark.offset, mark.plain)};
}

std::size_t Positions::offset_of(Position position) const {
  const auto later = std::ranges::upper_bound(marks_, position, {}, &Mark::position);
  if (later == marks_.begin()) return 0;
  const Mark& mark = *std::prev(later);
  if (mark.position.line < position.line) return script_.size();
  return mark.offset + std::min(position.column - mark.position.column, mark.plain);
}

}  // namespace bmod::editor
