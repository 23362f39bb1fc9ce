#include "runtime/render/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "runtime/io/escapes.hpp"

namespace bmod {

Terminal Terminal::of(std::FILE* stream) {
  Terminal terminal;
  if (isatty(fileno(stream)) == 0) return terminal;
  const auto variable = [](const char* name) { return std::string_view(std::getenv(name) ? std::getenv(name) : ""); };
  terminal.colour = variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  winsize size{};
  if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0) terminal.width = size.ws_col;
  return terminal;
}

std::string Terminal::styled(std::string_view text, Tone tone) const {
  constexpr std::array codes{"1", "2", "1;31", "1;33"};
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(tone)), text) : std::string(text);
}

// fmt knows how wide each character is, and shows it by how much it pads.
std::size_t display_width(std::string_view text) {
  const std::size_t room = 2 * text.size() + 1;
  return room - (fmt::formatted_size("{:{}}", text, room) - text.size());
}

std::vector<std::string_view> characters_of(std::string_view text) {
  std::vector<std::string_view> characters;
  for (std::size_t first = 0, end = 1; first < text.size(); first = end++) {
    while (end < text.size() && (text[first] & 0x80) != 0 && (text[end] & 0xC0) == 0x80) ++end;
    characters.push_back(text.substr(first, end - first));
  }
  return characters;
}

std::string printable(std::string_view text) {
  return with_escapes(text, [](int c) -> std::string {
    if (c == '\n' || c == '\t') return c == '\n' ? "\\n" : " ";
    return c < 0x80 ? fmt::format("\\x{:02x}", std::abs(c)) : fmt::format("\\u{:04x}", c);
  });
}

std::string printable_lines(std::string_view text) {
  std::string shown;
  for (std::size_t first = 0, end = 0; first < text.size(); first = end + 1) {
    end = std::min(text.find('\n', first), text.size());
    const std::string_view line = text.substr(first, end - first);
    shown += printable(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0))) + (end < text.size() ? "\n" : "");
  }
  return shown;
}

std::string aligned(const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t k = 0; k < row.size(); ++k) widths[k] = std::max(widths[k], display_width(row[k]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (std::size_t k = 0; k < row.size(); ++k) {
      line += k == 0 ? fmt::format("{:<{}}", row[k], widths[k]) : fmt::format("  {:>{}}", row[k], widths[k]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace bmod
