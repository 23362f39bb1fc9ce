// What a plot shows, in the units of its data. The terminal and SVG are both drawn from this.
#pragma once

#include <filesystem>

#include "lang/values/value.hpp"

namespace bmod {

struct Scale {
  // How ticks are numbered. The limits and the marks are in the units that lie evenly: logs to base 10, square roots,
  // or days since 1970.
  enum class Ruling : std::uint8_t { plain, log, root, dates };

  std::string title;
  double low = infinity, high = -infinity;  // empty until something is included
  bool whole = false;                       // ticks fall on whole numbers
  bool is_labelled = true;                  // false where the numbers would say nothing, or a neighbour says them
  std::vector<std::string> rows;            // a vertical axis of names: row i lies at i, counted from the top
  Ruling ruling = Ruling::plain;

  void include(std::span<const double> values);  // the finite ones
  void pad(double share = 0.04);                 // on both sides, and so that it has some width
  double fraction(double value) const;           // of the way from the left or the bottom, kept within 0 and 1
  double base() const { return ruling == Ruling::log ? low : 0; }  // where bars start
};

struct Ink {
  static constexpr std::size_t neutral = SIZE_MAX;

  std::size_t series = neutral;  // picks the colour
  double opacity = 1;
  double weight = 1;  // of a line or a point, relative to the usual
  bool is_dashed = false;
};

struct Mark {
  enum class Kind : std::uint8_t {
    line,
    region,  // what the outlines enclose, by the even-odd rule
    points,
    bars,      // from the base, and sideways where the vertical axis has rows
    uprights,  // from the bottom to the top, at each x
  };
  Kind kind = Kind::line;
  Ink ink;
  std::string label;         // in the legend, unless it is empty
  std::vector<double> x, y;  // a NaN ends a line or an outline
  double bar_width = 0.8;
  bool is_detail = false;  // left out where there are too few dots to show it

  void add(double at_x, double at_y);
  void lift_pen() { add(not_a_number, not_a_number); }
  void add_segment(double from_x, double from_y, double to_x, double to_y);
};

// Makes a curve hold each value until the next x.
void make_steps(std::vector<double>& x, std::vector<double>& y);

// The region between two curves.
Mark band_between(std::span<const double> x, std::span<const double> low, std::span<const double> high, Ink ink);

struct Annotation {
  enum class Anchor : std::uint8_t { start, middle, end };
  double x = 0, y = 0;
  std::string text;
  Anchor anchor = Anchor::middle;
  bool is_detail = false;
};

struct Panel {
  std::string title;
  Scale x, y;
  std::vector<Mark> marks;  // the last is on top. A panel with none is a gap in the grid.
  std::vector<Annotation> annotations;
  bool has_axes = true;
  std::string remark;  // a finding, under the title

  void cover_marks();  // makes both scales include them
};

struct Figure : Object {
  std::string describe() const override { return "a plot"; }

  // The first mark with each label.
  std::vector<const Mark*> legend() const;
  void note_once(std::string note);

  std::string title;
  std::vector<Panel> panels;  // row by row
  std::size_t columns = 1;
  double aspect = 0.55;            // the height of a panel over its width, unless it has rows
  std::vector<std::string> notes;  // how it was found, and what it leaves out
  bool is_reliable = true;
  std::filesystem::path file;  // from `to=`
  std::string file_as_written;
};

constexpr std::string_view unreliable_figure = "UNRELIABLE: the fit failed its diagnostics.";

std::vector<double> evenly_spaced(double low, double high, std::size_t count);

std::vector<double> column_of(std::span<const double> rows, std::size_t width, std::size_t k);

template <typename T>
std::vector<T> picked(const std::vector<T>& all, const Index& positions) {
  std::vector<T> some;
  for (const std::uint32_t i : positions) some.push_back(all[i]);
  return some;
}

// At most `most` of the positions below `count`, evenly spread, with the first and the last.
Index thinned(std::size_t count, std::size_t most);

}  // namespace bmod
