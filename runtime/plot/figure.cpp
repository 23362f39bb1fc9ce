#include "runtime/plot/figure.hpp"

#include <algorithm>
#include <cmath>

namespace bmod {

void Scale::include(std::span<const double> values) {
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
}

void Scale::pad(double share) {
  constexpr double largest = std::numeric_limits<double>::max() / 4;  // so that the width is finite
  if (low > high) low = high = 0;
  low = std::clamp(low, -largest, largest);
  high = std::clamp(high, -largest, largest);
  const bool has_width = high - low > std::max(1e-14 * std::abs(high), 1e-300);
  const double margin = has_width ? share * (high - low) : std::max(1.0, std::abs(high) / 10);
  low -= margin;
  high += margin;
}

double Scale::fraction(double value) const {
  if (!rows.empty()) return 1 - (value + 0.5) / static_cast<double>(rows.size());
  return std::clamp((value - low) / (high - low), 0.0, 1.0);
}

void Mark::add(double at_x, double at_y) {
  x.push_back(at_x);
  y.push_back(at_y);
}

void Mark::add_segment(double from_x, double from_y, double to_x, double to_y) {
  add(from_x, from_y);
  add(to_x, to_y);
  lift_pen();
}

void make_steps(std::vector<double>& x, std::vector<double>& y) {
  Mark steps;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (i > 0) steps.add(x[i], y[i - 1]);
    steps.add(x[i], y[i]);
  }
  x = std::move(steps.x);
  y = std::move(steps.y);
}

Mark band_between(std::span<const double> x, std::span<const double> low, std::span<const double> high, Ink ink) {
  Mark band{Mark::Kind::region, ink};
  const auto is_drawn = [&](std::size_t i) { return i < x.size() && !std::isnan(low[i]) && !std::isnan(high[i]); };
  for (std::size_t first = 0, end = 0; first < x.size(); first = ++end) {
    for (; is_drawn(end); ++end) band.add(x[end], high[end]);
    for (std::size_t i = end; i-- > first;) band.add(x[i], low[i]);
    band.lift_pen();
  }
  return band;
}

void Panel::cover_marks() {
  for (const Mark& mark : marks) {
    x.include(mark.x);
    y.include(mark.y);
  }
}

std::vector<const Mark*> Figure::legend() const {
  std::vector<const Mark*> entries;
  for (const Panel& panel : panels) {
    for (const Mark& mark : panel.marks) {
      const auto is_alike = [&](const Mark* entry) { return entry->label == mark.label; };
      if (!mark.label.empty() && std::ranges::none_of(entries, is_alike)) entries.push_back(&mark);
    }
  }
  return entries;
}

void Figure::note_once(std::string note) {
  if (std::ranges::count(notes, note) == 0) notes.push_back(std::move(note));
}

std::vector<double> evenly_spaced(double low, double high, std::size_t count) {
  std::vector<double> points(count, high);
  const double step = count > 1 ? (high - low) / static_cast<double>(count - 1) : 0;  // whole numbers stay whole
  for (std::size_t i = 0; i + 1 < count; ++i) points[i] = low + step * static_cast<double>(i);
  return points;
}

std::vector<double> column_of(std::span<const double> rows, std::size_t width, std::size_t k) {
  std::vector<double> column;
  for (std::size_t i = k; i < rows.size(); i += width) column.push_back(rows[i]);
  return column;
}

Index thinned(std::size_t count, std::size_t most) {
  Index kept(std::min(count, most));
  for (std::size_t k = 1; k < kept.size(); ++k)
    kept[k] = static_cast<std::uint32_t>(k * (count - 1) / (kept.size() - 1));
  return kept;
}

}  // namespace bmod
