// A figure as SVG. It has no ids, style sheets or scripts, so any number of them can share a page. It has a white
// ground of its own, so that it reads the same on a dark page, and its type is large enough to be shrunk to a phone.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/render/markup.hpp"
#include "runtime/render/plot/draw.hpp"
#include "runtime/render/plot/labels.hpp"
#include "runtime/render/plot/palette.hpp"
#include "runtime/render/plot/ticks.hpp"

namespace bmod {
namespace {

// In pixels.
constexpr double page_margin = 14, line_height = 19, row_height = 22, panel_gap = 16;
constexpr double character_width = 7.4;  // a generous mean, since the reader's font is not known

constexpr std::string_view dark = "#222222", muted = "#555555";

struct Box {
  double left = 0, top = 0, width = 0, height = 0;

  double right() const { return left + width; }
  double bottom() const { return top + height; }
};

std::size_t cells_in(double pixels) { return static_cast<std::size_t>(std::max(0.0, pixels / character_width)); }
double pixels_of(std::string_view text) { return character_width * static_cast<double>(display_width(text)); }

std::string text_at(double x, double y, std::string_view text, Annotation::Anchor anchor,
                    std::string_view attributes = "") {
  if (text.empty()) return "";
  const char* side = anchor == Annotation::Anchor::start    ? "start"
                     : anchor == Annotation::Anchor::middle ? "middle"
                                                            : "end";
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\"{}>{}</text>\n", x, y + 4.5, side, attributes,
                     escaped(text));
}

std::string rule(double x1, double y1, double x2, double y2, std::string_view colour) {
  return fmt::format("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"{}\"/>\n", x1, y1, x2, y2, colour);
}

// A panel's scales laid over a box.
struct Frame {
  const Panel& panel;
  Box box;

  double x(double value) const { return box.left + box.width * panel.x.fraction(value); }
  double y(double value) const { return box.bottom() - box.height * panel.y.fraction(value); }
};

std::string bar_path(const Frame& frame, double x, double y, double width) {
  const bool is_sideways = !frame.panel.y.rows.empty();
  const double left = frame.x(is_sideways ? frame.panel.x.base() : x - width / 2),
               right = frame.x(is_sideways ? x : x + width / 2);
  const double base = frame.y(is_sideways ? y + width / 2 : frame.panel.y.base()),
               top = frame.y(is_sideways ? y - width / 2 : y);
  const double seam = !is_sideways && right - left > 4 ? 0.5 : 0;
  return fmt::format("M{0:.1f} {1:.1f}V{2:.1f}H{3:.1f}V{1:.1f}Z", left + seam, base, top, right - seam);
}

std::string path_of(const Mark& mark, const Frame& frame) {
  std::string path;
  bool is_pen_down = false;
  for (std::size_t i = 0; i < mark.x.size(); ++i) {
    const bool is_gap = std::isnan(mark.x[i]) || std::isnan(mark.y[i]);
    if (!is_gap) {
      path += mark.kind == Mark::Kind::bars
                  ? bar_path(frame, mark.x[i], mark.y[i], mark.bar_width)
                  : fmt::format("{}{:.1f} {:.1f}", is_pen_down ? 'L' : 'M', frame.x(mark.x[i]), frame.y(mark.y[i]));
    }
    is_pen_down = !is_gap;
  }
  return path;
}

// Their dashes differ, so that they can be told apart in grey, and where one lies on another.
std::string uprights_svg(const Mark& mark, const Frame& frame, std::string_view colour) {
  constexpr std::array<std::string_view, 4> dashes{"12 3 2 3", "7 4", "2 3", "14 5"};
  std::string path;
  for (const double x : mark.x) {
    if (std::isfinite(x)) path += fmt::format("M{:.1f} {:.1f}V{:.1f}", frame.x(x), frame.box.top, frame.box.bottom());
  }
  return fmt::format("<path d=\"{}\" stroke=\"{}\" stroke-width=\"2\" stroke-dasharray=\"{}\"/>\n", path, colour,
                     mark.ink.series == Ink::neutral ? "none" : dashes[mark.ink.series % dashes.size()]);
}

std::string mark_svg(const Mark& mark, const Frame& frame) {
  const Ink& ink = mark.ink;
  const std::string_view colour = colour_of(ink) ? colour_of(ink)->hex : dark;
  if (mark.kind == Mark::Kind::uprights) return uprights_svg(mark, frame, colour);
  if (mark.kind == Mark::Kind::points) {
    std::string circles;
    for (std::size_t i = 0; i < mark.x.size(); ++i) {
      if (!std::isfinite(mark.x[i]) || !std::isfinite(mark.y[i])) continue;
      circles += fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{:.1f}\"/>", frame.x(mark.x[i]),
                             frame.y(mark.y[i]), 3.5 * ink.weight);
    }
    return fmt::format("<g fill=\"{}\" fill-opacity=\"{:g}\">{}</g>\n", colour, ink.opacity, circles);
  }
  if (mark.kind != Mark::Kind::line) {
    return fmt::format("<path d=\"{}\" fill=\"{}\" fill-opacity=\"{:g}\" fill-rule=\"{}\"/>\n", path_of(mark, frame),
                       colour, ink.opacity, mark.kind == Mark::Kind::region ? "evenodd" : "nonzero");
  }
  return fmt::format(
      "<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-opacity=\"{:g}\" stroke-width=\"{:g}\" "
      "stroke-linejoin=\"round\"{}/>\n",
      path_of(mark, frame), colour, ink.opacity, 2 * ink.weight, ink.is_dashed ? " stroke-dasharray=\"6 4\"" : "");
}

// A small mark of the same kind and ink.
std::string swatch(const Mark& like, const Box& box) {
  const Panel unit{.x = {.low = 0, .high = 1}, .y = {.low = 0, .high = 1}};
  Mark sample{Mark::Kind::region, like.ink, "", {0, 1, 1, 0}, {0, 0, 1, 1}};
  if (like.kind == Mark::Kind::line) sample = {like.kind, like.ink, "", {0, 1}, {0.5, 0.5}};
  if (like.kind == Mark::Kind::points) sample = {like.kind, like.ink, "", {0.5}, {0.5}};
  if (like.kind == Mark::Kind::uprights)
    return mark_svg({like.kind, like.ink, "", {0.7}}, {unit, {box.left, box.top - 4, box.width, box.height + 8}});
  sample.ink.weight = std::max(1.0, sample.ink.weight);
  return mark_svg(sample, {unit, box});
}

class Page {
 public:
  explicit Page(const Figure& figure)
      : figure_(figure),
        width_(figure.columns <= 2   ? 560
               : figure.columns == 3 ? 640
                                     : 720) {}

  std::string svg() && {
    const std::size_t cells = cells_in(width_ - 2 * page_margin);
    add_paragraph(figure_.title, cells * 5 / 6, R"( font-size="16" font-weight="bold")", 21);
    if (!figure_.title.empty()) y_ += 4;
    add_legend();
    for (std::size_t first = 0; first < figure_.panels.size(); first += figure_.columns) add_row(first);
    add_paragraph(fmt::format("{}", fmt::join(figure_.notes, " ")), cells * 5 / 4,
                  fmt::format(R"( font-size="12" fill="{}")", muted), 16);
    add_paragraph(figure_.is_reliable ? "" : unreliable_figure, cells, R"( font-weight="bold" fill="#b3261e")",
                  line_height);
    return fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1:.0f}\" viewBox=\"0 0 {0} {1:.0f}\" "
        "role=\"img\" font-family=\"Helvetica, Arial, sans-serif\" font-size=\"14\" fill=\"{2}\" "
        "style=\"max-width:100%;height:auto\">\n<title>{3}</title>\n"
        "<rect width=\"{0}\" height=\"{1:.0f}\" fill=\"white\"/>\n{4}</svg>\n",
        width_, y_ + page_margin / 2, dark, escaped(description()), body_);
  }

 private:
  std::string description() const {
    if (!figure_.title.empty() || figure_.panels.empty()) return figure_.title;
    const Panel& panel = figure_.panels[0];
    return panel.x.title.empty() || panel.y.title.empty()
               ? "Plot"
               : fmt::format("Plot of {} against {}", panel.y.title, panel.x.title);
  }

  void add_paragraph(std::string_view text, std::size_t cells, std::string_view attributes, double height) {
    for (const std::string& line : wrapped(text, cells)) {
      body_ += text_at(page_margin, y_ + height / 2, line, Annotation::Anchor::start, attributes);
      y_ += height;
    }
  }

  void add_legend() {
    constexpr double swatch_width = 18;
    const std::vector<const Mark*> entries = figure_.legend();
    double x = page_margin;
    for (const Mark* entry : entries) {
      const std::string label = fitted(entry->label, cells_in(width_ - 3 * page_margin));
      const double width = swatch_width + 5 + pixels_of(label);
      if (x > page_margin && x + width > width_ - page_margin) {
        x = page_margin;
        y_ += line_height;
      }
      body_ += swatch(*entry, {x, y_ + 4, swatch_width, 10}) +
               text_at(x + swatch_width + 5, y_ + line_height / 2, label, Annotation::Anchor::start);
      x += width + 12;
    }
    if (!entries.empty()) y_ += line_height + 8;
  }

  std::vector<Tick> side_ticks(const Panel& panel) const {
    std::vector<Tick> ticks;
    for (const std::string& row : panel.y.rows)
      ticks.push_back({static_cast<double>(ticks.size()), fitted(row, 30 / figure_.columns)});
    return ticks.empty() ? round_ticks(panel.y, figure_.panels.size() > 1 || figure_.aspect < 0.3 ? 5 : 7) : ticks;
  }

  // Then only the first panel of a row numbers it.
  bool is_side_shared() const {
    const Scale& first = figure_.panels[0].y;
    return std::ranges::all_of(
        figure_.panels, [&](const Panel& panel) { return panel.y.low == first.low && panel.y.high == first.high; });
  }

  // A title and its remark share a line where there is room.
  static int heading_lines(const Panel& panel, double width) {
    if (panel.title.empty() || panel.remark.empty()) return panel.title.empty() && panel.remark.empty() ? 0 : 1;
    return pixels_of(panel.title) + pixels_of(panel.remark) + 8 <= width ? 1 : 2;
  }

  // The room that the labels on the left take, in the widest panel of a column.
  double gutter(std::size_t column) const {
    double widest = 0;
    for (std::size_t k = column; k < figure_.panels.size(); k += figure_.columns) {
      const Panel& panel = figure_.panels[k];
      if (!panel.has_axes || !panel.y.is_labelled || panel.marks.empty()) continue;
      const double title = column == 0 && !panel.y.title.empty() ? line_height + 2 : 0;
      if (column > 0 && is_side_shared()) continue;
      for (const Tick& tick : side_ticks(panel)) widest = std::max(widest, title + pixels_of(tick.text) + 8);
    }
    return widest;
  }

  void add_row(std::size_t first) {
    const std::span<const Panel> row =
        std::span(figure_.panels).subspan(first, std::min(figure_.columns, figure_.panels.size() - first));
    double room = width_ - 2 * page_margin + panel_gap;
    for (std::size_t k = 0; k < figure_.columns; ++k) room -= gutter(k) + panel_gap;
    Box box{page_margin, y_, room / static_cast<double>(figure_.columns)};
    if (!row[0].has_axes) box = {width_ / 8, y_, width_ * 3 / 4};
    box.height =
        row[0].y.rows.empty() ? figure_.aspect * box.width : row_height * static_cast<double>(row[0].y.rows.size());
    int heading = 0;
    for (const Panel& panel : row) heading = std::max(heading, heading_lines(panel, box.width));
    box.top += heading * line_height + 2;
    // Panels that measure the same along x say so once, below them all.
    const auto is_like_first = [&](const Panel& panel) { return panel.x.title == figure_.panels[0].x.title; };
    const bool shares_title = std::ranges::all_of(figure_.panels, is_like_first);
    const bool names_bottom = !shares_title || first + figure_.columns >= figure_.panels.size();
    const double left = box.left + gutter(0);
    for (std::size_t k = 0; k < row.size(); ++k) {
      box.left += gutter(k);
      if (!row[k].marks.empty()) add_panel({row[k], box}, heading, k == 0);
      if (!shares_title && row[k].x.is_labelled) add_bottom_title(row[k].x.title, box);
      box.left += box.width + panel_gap;
    }
    if (shares_title && names_bottom)
      add_bottom_title(row[0].x.title, {left, box.top, width_ - page_margin - left, box.height});
    y_ = box.bottom() + 8;
    if (row[0].has_axes && row[0].x.is_labelled)
      y_ += (names_bottom && !row[0].x.title.empty() ? 2.3 : 1.3) * line_height;
  }

  void add_bottom_title(const std::string& title, const Box& box) {
    body_ += text_at(box.left + box.width / 2, box.bottom() + 35, fitted(title, cells_in(1.1 * box.width)),
                     Annotation::Anchor::middle);
  }

  void add_panel(const Frame& frame, int heading, bool is_leftmost) {
    const Panel& panel = frame.panel;
    const Box& box = frame.box;
    const bool is_beside = heading == 1 && !panel.title.empty();
    body_ += text_at(box.left, box.top + 8 - heading * line_height, fitted(panel.title, cells_in(box.width)),
                     Annotation::Anchor::start, " font-weight=\"bold\"");
    body_ += text_at(is_beside ? box.right() : box.left, box.top + 8 - line_height,
                     fitted(panel.remark, cells_in(1.2 * box.width)),
                     is_beside ? Annotation::Anchor::end : Annotation::Anchor::start, " font-size=\"13\"");
    if (panel.has_axes) {
      add_side_axis(frame, is_leftmost);
      add_bottom_axis(frame);
    }
    for (const Mark& mark : panel.marks) body_ += mark_svg(mark, frame);
    for (const Annotation& note : panel.annotations) {
      const double shift = note.anchor == Annotation::Anchor::start ? 6
                           : note.anchor == Annotation::Anchor::end ? -6
                                                                    : 0;
      body_ += text_at(frame.x(note.x) + shift, frame.y(note.y), fitted(note.text, 28), note.anchor,
                       note.is_detail ? fmt::format(" fill=\"{}\" font-size=\"12\"", muted) : " font-size=\"13\"");
    }
  }

  void add_side_axis(const Frame& frame, bool is_leftmost) {
    const Scale& scale = frame.panel.y;
    const Box& box = frame.box;
    body_ += rule(box.left, box.top, box.left, box.bottom(), "#bbbbbb");
    if (!scale.is_labelled) return;
    for (const Tick& tick : side_ticks(frame.panel)) {
      const double y = frame.y(tick.value);
      if (scale.rows.empty()) body_ += rule(box.left, y, box.right(), y, "#ebebeb");
      if (is_leftmost || !is_side_shared())
        body_ += text_at(box.left - 6, y, tick.text, Annotation::Anchor::end, " font-size=\"13\"");
    }
    if (!is_leftmost) return;
    const double x = page_margin + 4, y = box.top + box.height / 2;
    body_ += text_at(x, y, fitted(scale.title, cells_in(box.height + 3 * line_height)), Annotation::Anchor::middle,
                     fmt::format(" transform=\"rotate(-90 {:.1f} {:.1f})\"", x, y));
  }

  void add_bottom_axis(const Frame& frame) {
    const Scale& scale = frame.panel.x;
    const Box& box = frame.box;
    for (const Tick& tick : ticks_across(scale, box.width / character_width)) {
      const double x = frame.x(tick.value), half = pixels_of(tick.text) / 2;
      if (!frame.panel.y.rows.empty())
        body_ += rule(x, box.top, x, box.bottom(),
                      tick.value == 0 && scale.ruling != Scale::Ruling::dates ? "#bbbbbb" : "#ebebeb");
      body_ += rule(x, box.bottom(), x, box.bottom() + 4, muted);
      if (scale.is_labelled)
        body_ += text_at(std::min(x, width_ - half), box.bottom() + 15, tick.text, Annotation::Anchor::middle,
                         " font-size=\"13\"");
    }
    body_ += rule(box.left, box.bottom(), box.right(), box.bottom(), muted);
  }

  const Figure& figure_;
  double width_;
  std::string body_;
  double y_ = page_margin;  // the top of what comes next
};

// Plots have had two sizes of type.
bool opens_as_plot(std::string_view opening, std::size_t /*number*/) {
  const auto has = [&](std::string_view rest) {
    return opening.find(fmt::format("\" role=\"img\" font-family=\"Helvetica, Arial, sans-serif\" {}>\n<title>",
                                    rest)) != opening.npos;
  };
  return opening.starts_with("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"") &&
         (has(R"(font-size="12" fill="#222222")") ||
          has(R"(font-size="14" fill="#222222" style="max-width:100%;height:auto")"));
}

}  // namespace

std::string figure_svg(const Figure& figure) { return Page(figure).svg(); }

const FileSeries plot_files{"plot-", ".svg", opens_as_plot};

}  // namespace bmod
