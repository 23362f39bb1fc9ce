// A grid of character cells to draw in. Braille patterns give each cell two dots across and four down.
#pragma once

#include "runtime/plot/figure.hpp"

namespace bmod {

class Canvas {
 public:
  Canvas(int columns, int rows) : columns_(columns), rows_(rows), cells_(static_cast<std::size_t>(columns * rows)) {}

  // All of these ignore what falls outside. A dot replaces a glyph, and joins other dots.
  void dot(int x, int y, const Ink& ink);
  void put(int column, int row, std::string_view glyph, const Ink& ink = {});
  void write(int column, int row, std::string_view printable_text, const Ink& ink = {});

  std::string text(bool colour) const;

 private:
  struct Cell {
    std::string glyph = " ";  // empty behind a character that is two cells wide
    unsigned dots = 0;
    Ink ink;
  };
  Cell* find(int column, int row);

  int columns_, rows_;
  std::vector<Cell> cells_;
};

}  // namespace bmod
