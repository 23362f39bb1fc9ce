// Between an editor's lines and UTF-16 columns, and the bytes of the script as the parser takes it: composed, and with
// no byte-order mark.
#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

namespace bmod::editor {

struct Position {
  std::size_t line = 0, column = 0;  // from 0

  auto operator<=>(const Position&) const = default;
};

std::size_t utf16_length(std::string_view text);

class Positions {
 public:
  explicit Positions(std::string_view typed);

  const std::string& script() const { return script_; }
  Position of(std::size_t offset) const;
  std::size_t offset_of(Position position) const;  // one past the end of its line or of the text means that end

 private:
  // From each mark, `plain` bytes are a column each. Then comes a line's end or a character that is not ASCII.
  struct Mark {
    std::size_t offset;
    Position position;
    std::size_t plain = 0;
  };

  std::string script_;
  std::vector<Mark> marks_;
};

}  // namespace bmod::editor
