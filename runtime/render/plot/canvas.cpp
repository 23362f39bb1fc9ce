#include "runtime/render/plot/canvas.hpp"

#include "runtime/render/plot/palette.hpp"
#include "runtime/render/terminal.hpp"

namespace bmod {
namespace {

// U+2800 plus the dots, in UTF-8.
std::string braille(unsigned dots) {
  return {'\xE2', static_cast<char>(0xA0 | (dots >> 6)), static_cast<char>(0x80 | (dots & 0x3F))};
}

}  // namespace

Canvas::Cell* Canvas::find(int column, int row) {
  const bool is_inside = column >= 0 && column < columns_ && row >= 0 && row < rows_;
  return is_inside ? &cells_[row * columns_ + column] : nullptr;
}

void Canvas::dot(int x, int y, const Ink& ink) {
  constexpr std::array<std::array<unsigned, 2>, 4> bits{{{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}}};
  Cell* cell = x < 0 || y < 0 ? nullptr : find(x / 2, y / 4);
  if (!cell) return;
  const unsigned dots = cell->dots | bits[y % 4][x % 2];
  *cell = {braille(dots), dots, ink};
}

void Canvas::put(int column, int row, std::string_view glyph, const Ink& ink) {
  if (Cell* cell = find(column, row)) *cell = {std::string(glyph), 0, ink};
}

void Canvas::write(int column, int row, std::string_view printable_text, const Ink& ink) {
  for (const std::string_view character : characters_of(printable_text)) {
    const int width = static_cast<int>(display_width(character));
    if (column + width > columns_) return;
    put(column, row, character, ink);
    if (width == 2) put(column + 1, row, "", ink);
    column += width;
  }
}

std::string Canvas::text(bool colour) const {
  std::string text;
  for (int row = 0; row < rows_; ++row) {
    std::span<const Cell> cells = std::span(cells_).subspan(static_cast<std::size_t>(row * columns_), columns_);
    while (!cells.empty() && cells.back().glyph == " ") cells = cells.first(cells.size() - 1);
    const Colour* current = nullptr;
    for (const Cell& cell : cells) {
      const Colour* wanted = colour ? colour_of(cell.ink) : nullptr;
      if (wanted != current) text += wanted ? fmt::format("\x1b[38;5;{}m", wanted->terminal_code) : "\x1b[0m";
      current = wanted;
      text += cell.glyph;
    }
    text += current ? "\x1b[0m\n" : "\n";
  }
  return text;
}

}  // namespace bmod
