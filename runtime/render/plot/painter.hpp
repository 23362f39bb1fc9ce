// Marks drawn in character cells.
#pragma once

#include "runtime/render/plot/canvas.hpp"

namespace bmod {

struct CellBox {
  int left = 0, top = 0, width = 0, height = 0;
};

// A panel's scales laid over a box of a canvas. Series differ in pattern as well as in colour.
class Painter {
 public:
  Painter(Canvas& canvas, const Panel& panel, CellBox box) : canvas_(canvas), panel_(panel), box_(box) {}

  void paint(const Mark& mark);
  void tag(const Mark& line, std::string_view key);  // where the line stands clearest of the others
  void flag(const Mark& uprights, std::string_view key, int rows_down);

  int column(double x) const { return dot_x(x) / 2; }
  int row(double y) const;

 private:
  int dot_x(double x) const;
  int dot_y(double y) const;
  void line(const Mark& mark);
  void region(const Mark& mark);
  void bar(const Mark& mark, double x, double height);
  void run(int row, double from, double to, std::string_view glyph, const Ink& ink);

  Canvas& canvas_;
  const Panel& panel_;
  CellBox box_;
};

// How a mark looks, in three cells.
std::string swatch_of(const Mark& mark);

// The height of a line at x, or 0 beyond its ends.
double height_at(const Mark& line, double x);

// A block from the bottom of a cell, of 1 to 8 eighths.
std::string_view block_of(int eighths);

}  // namespace bmod
