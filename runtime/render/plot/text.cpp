// A figure laid out in the terminal.
#include <algorithm>
#include <cmath>

#include "runtime/render/plot/draw.hpp"
#include "runtime/render/plot/labels.hpp"
#include "runtime/render/plot/painter.hpp"
#include "runtime/render/plot/ticks.hpp"

namespace bmod {
namespace {

constexpr int widest_sheet = 80, narrowest_panel = 10, cells_between = 2;

int width_of(std::string_view text) { return static_cast<int>(display_width(text)); }

// Thin lines, such as chains, cross so often that only colour can tell them apart.
bool is_tangled(const Mark* mark) { return mark->kind == Mark::Kind::line && mark->ink.weight < 0.5; }

class Sheet {
 public:
  Sheet(const Figure& figure, const Terminal& terminal)
      : figure_(figure),
        terminal_(terminal),
        width_(static_cast<int>(std::min<std::size_t>(terminal.width, widest_sheet))),
        columns_(figure.columns) {
    const bool may_reflow = std::ranges::none_of(figure.panels, [](const Panel& panel) { return panel.marks.empty(); });
    while (may_reflow && columns_ > 1 && panel_width() < least_width()) --columns_;
    for (const Mark* entry : figure.legend()) {
      if (entry->kind == Mark::Kind::line && !entry->ink.is_dashed && !is_tangled(entry))
        tagged_.push_back(entry->label);
    }
    if (terminal.colour || tagged_.size() < 2) tagged_.clear();
    const auto is_upright = [](const Mark* entry) { return entry->kind == Mark::Kind::uprights; };
    const std::vector<const Mark*> entries = figure.legend();
    for (const Mark* entry : entries) {
      if (is_upright(entry) && std::ranges::count_if(entries, is_upright) > 1) tagged_.push_back(entry->label);
    }
  }

  std::string text() const {
    std::string text = paragraph(figure_.title, Tone::strong);
    if (panel_width() < narrowest_panel)
      return text +
             paragraph("The terminal is too narrow for this plot. Widen it, or add to=\"plot.svg\".", Tone::faint);
    text += legend();
    for (std::size_t first = 0; first < figure_.panels.size(); first += columns_) text += row_text(first);
    for (const std::string& note : figure_.notes) text += paragraph(note, Tone::faint);
    return text + paragraph(figure_.is_reliable ? "" : unreliable_figure, Tone::warning);
  }

 private:
  int least_width() const {
    int least = 3 * narrowest_panel / 2;
    for (const Panel& panel : figure_.panels) least = std::max(least, width_of(panel.remark));
    return least;
  }

  // A title and its remark share a line where there is room.
  int heading_lines(const Panel& panel) const {
    if (panel.title.empty() || panel.remark.empty()) return panel.title.empty() && panel.remark.empty() ? 0 : 1;
    return width_of(panel.title) + 2 + width_of(panel.remark) <= panel_width() ? 1 : 2;
  }

  std::string paragraph(std::string_view words, Tone tone) const {
    std::string text;
    for (const std::string& line : wrapped(words, width_)) text += terminal_.styled(line, tone) + '\n';
    return text;
  }

  // Without colour, solid lines are told apart by a letter on each. Uprights always are, since one may hide another.
  std::string key_of(const Mark& mark) const {
    const auto position = std::ranges::find(tagged_, mark.label) - tagged_.begin();
    return position < std::ssize(tagged_) ? std::string(1, static_cast<char>('A' + position % 26)) : "";
  }

  std::string legend() const {
    std::vector<const Mark*> entries = figure_.legend();
    if (!terminal_.colour) std::erase_if(entries, is_tangled);
    Canvas canvas(width_, static_cast<int>(entries.size()));
    int column = 0, row = 0;
    for (const Mark* entry : entries) {
      const std::string label = fitted(entry->label, width_ - 4);
      if (column + 4 + width_of(label) > width_) std::tie(column, row) = std::pair(0, row + 1);
      canvas.write(column, row, swatch_of(*entry), entry->ink);
      canvas.write(column + 1, row, key_of(*entry));
      canvas.write(column + 4, row, label);
      column += 7 + width_of(label);
    }
    const std::string text = canvas.text(terminal_.colour);
    return entries.empty() ? "" : text.substr(0, text.find_last_not_of('\n') + 2);
  }

  // A cell is about twice as tall as it is wide.
  int height_of(const Panel& panel) const {
    if (!panel.y.rows.empty()) return static_cast<int>(panel.y.rows.size());
    const double share =
        static_cast<double>(panel.has_axes ? width_ * 5 / 6 : panel_width()) / static_cast<double>(columns_);
    return std::clamp(static_cast<int>(std::lround(figure_.aspect * share / 2)), 5, panel.has_axes ? 14 : 30);
  }

  std::vector<Tick> side_ticks(const Panel& panel) const {
    if (!panel.has_axes || !panel.y.is_labelled || panel.marks.empty()) return {};
    std::vector<Tick> ticks;
    for (const std::string& row : panel.y.rows)
      ticks.push_back({static_cast<double>(ticks.size()), fitted(row, width_ / (3 * columns_))});
    return ticks.empty() ? round_ticks(panel.y, height_of(panel) / 2 + 1) : ticks;
  }

  // The room that the labels and the axis on the left take, in the widest panel of a column.
  int gutter(std::size_t column) const {
    int widest_label = -1;
    for (std::size_t k = column; k < figure_.panels.size(); k += columns_) {
      for (const Tick& tick : side_ticks(figure_.panels[k])) widest_label = std::max(widest_label, width_of(tick.text));
    }
    return widest_label + 2;
  }

  int panel_width() const {
    if (!figure_.panels[0].has_axes) return std::min(width_ - 1, 56);
    int room = width_ + cells_between;
    for (std::size_t k = 0; k < columns_; ++k) room -= gutter(k) + cells_between;
    return room / static_cast<int>(columns_);
  }

  std::string row_text(std::size_t first) const {
    const std::span<const Panel> row =
        std::span(figure_.panels).subspan(first, std::min(columns_, figure_.panels.size() - first));
    const bool is_last = first + columns_ >= figure_.panels.size();
    const bool names_side =
        row[0].y.is_labelled && !row[0].y.title.empty() && (first == 0 || row[0].y.title != figure_.panels[0].y.title);
    int heading = 0;
    for (const Panel& panel : row) heading = std::max(heading, heading_lines(panel));
    const bool names_bottom = is_last || figure_.panels[first + columns_].x.title != row[0].x.title;
    CellBox box{0, int{names_side} + heading, panel_width(), 0};
    for (const Panel& panel : row) box.height = std::max(box.height, height_of(panel));
    const int below = !row[0].has_axes ? 0 : !row[0].x.is_labelled ? 1 : names_bottom ? 3 : 2;
    Canvas canvas(width_, box.top + box.height + below);
    if (names_side) canvas.write(0, 0, fitted(row[0].y.title, width_));
    for (std::size_t k = 0; k < row.size(); ++k) {
      box.left += gutter(k);
      if (!row[k].marks.empty()) draw_panel(row[k], box, canvas);
      box.left += box.width + cells_between;
    }
    return canvas.text(terminal_.colour);
  }

  void draw_panel(const Panel& panel, CellBox box, Canvas& canvas) const {
    Painter painter(canvas, panel, box);
    const std::string remark = fitted(panel.remark, box.width);
    canvas.write(box.left, box.top - heading_lines(panel), fitted(panel.title, box.width));
    canvas.write(box.left + (heading_lines(panel) == 1 && !panel.title.empty() ? box.width - width_of(remark) : 0),
                 box.top - 1, remark);
    if (panel.has_axes) draw_axes(panel, box, painter, canvas);
    for (const bool is_fill : {true, false}) {  // a fill takes whole cells, so it would hide a line beneath it
      for (const Mark& mark : panel.marks) {
        if (!mark.is_detail && is_fill == (mark.kind == Mark::Kind::region || mark.kind == Mark::Kind::bars))
          painter.paint(mark);
      }
    }
    for (int flags = 0; const Mark& mark : panel.marks) {
      if (key_of(mark).empty()) continue;
      mark.kind == Mark::Kind::uprights ? painter.flag(mark, key_of(mark), flags++) : painter.tag(mark, key_of(mark));
    }
    for (const Annotation& note : panel.annotations) {
      const std::string text = fitted(note.text, box.width * 2 / 5);
      const int shift = note.anchor == Annotation::Anchor::start ? 1
                        : note.anchor == Annotation::Anchor::end ? -width_of(text)
                                                                 : -width_of(text) / 2;
      if (!note.is_detail) canvas.write(painter.column(note.x) + shift, painter.row(note.y), text);
    }
  }

  void draw_axes(const Panel& panel, CellBox box, const Painter& painter, Canvas& canvas) const {
    const int base = box.top + box.height;
    for (int row = box.top; row < base; ++row) canvas.put(box.left - 1, row, "│");
    for (int k = -1; k < box.width; ++k) canvas.put(box.left + k, base, k < 0 ? "└" : "─");
    for (const Tick& tick : side_ticks(panel)) {
      canvas.write(box.left - 2 - width_of(tick.text), painter.row(tick.value), tick.text);
      if (!tick.text.empty()) canvas.put(box.left - 1, painter.row(tick.value), "┤");
    }
    int free_from = box.left - 2;
    for (const Tick& tick : ticks_across(panel.x, box.width)) {
      const int column = painter.column(tick.value), width = width_of(tick.text);
      const int start = std::min(std::max(column - width / 2, box.left - 1), box.left + box.width - width);
      if (start < free_from) continue;
      canvas.put(column, base, "┬");
      canvas.write(start, base + 1, tick.text);
      free_from = start + width + 1;
    }
    const std::string title = fitted(panel.x.title, box.width);
    canvas.write(box.left + (box.width - width_of(title)) / 2, base + 2, title);
  }

  const Figure& figure_;
  const Terminal& terminal_;
  int width_;
  std::size_t columns_;
  std::vector<std::string> tagged_;
};

}  // namespace

std::string figure_text(const Figure& figure, const Terminal& terminal) {
  return figure.panels.empty() ? "" : Sheet(figure, terminal).text();
}

}  // namespace bmod
