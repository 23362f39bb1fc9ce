#include "runtime/render/plot/painter.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace bmod {
namespace {

int rounded(double x) { return static_cast<int>(std::lround(x)); }

bool is_gap(const Mark& mark, std::size_t i) { return std::isnan(mark.x[i]) || std::isnan(mark.y[i]); }

std::string_view fill_of(const Mark& mark) {
  constexpr std::array<std::string_view, 4> for_bars{"█", "▒", "▓", "░"};
  const Ink& ink = mark.ink;
  if (mark.kind == Mark::Kind::bars)
    return ink.opacity < 1 && (ink.series == 0 || ink.opacity < 0.4) ? "░" : for_bars[ink.series % for_bars.size()];
  return ink.opacity < 0.15 ? "·" : ink.opacity < 0.25 ? "░" : ink.opacity < 0.5 ? "▒" : "▓";
}

// Empty for a cloud of small points, which are single dots.
std::string_view symbol_of(const Mark& points) {
  constexpr std::array<std::string_view, 4> symbols{"●", "◆", "■", "▲"};
  if (points.ink.weight <= 0.5) return "";
  return points.ink.series == Ink::neutral ? "o" : symbols[points.ink.series % symbols.size()];
}

}  // namespace

int Painter::dot_x(double x) const { return 2 * box_.left + rounded(panel_.x.fraction(x) * (2 * box_.width - 1)); }

int Painter::dot_y(double y) const {
  return 4 * box_.top + rounded((1 - panel_.y.fraction(y)) * (4 * box_.height - 1));
}

int Painter::row(double y) const { return panel_.y.rows.empty() ? dot_y(y) / 4 : box_.top + rounded(y); }

void Painter::run(int row, double from, double to, std::string_view glyph, const Ink& ink) {
  for (int k = column(std::min(from, to)); k <= column(std::max(from, to)); ++k) canvas_.put(k, row, glyph, ink);
}

void Painter::line(const Mark& mark) {
  int dots_passed = 0;
  for (std::size_t i = 1; i < mark.x.size(); ++i) {
    if (is_gap(mark, i - 1) || is_gap(mark, i)) continue;
    if (!panel_.y.rows.empty()) {
      run(row(mark.y[i]), mark.x[i - 1], mark.x[i], mark.ink.weight > 1.5 ? "━" : "─", mark.ink);
      continue;
    }
    const int x = dot_x(mark.x[i - 1]), y = dot_y(mark.y[i - 1]), across = dot_x(mark.x[i]) - x,
              down = dot_y(mark.y[i]) - y;
    const int steps = std::max(std::abs(across), std::abs(down));
    if (!mark.ink.is_dashed) canvas_.dot(x, y, mark.ink);
    for (int step = 1; step <= steps; ++step) {
      const double share = static_cast<double>(step) / steps;
      if (!mark.ink.is_dashed || dots_passed++ % 3 == 0)
        canvas_.dot(x + rounded(share * across), y + rounded(share * down), mark.ink);
    }
  }
}

// Shades the cells whose middles lie inside, column by column.
void Painter::region(const Mark& mark) {
  for (int k = 0; k < box_.width; ++k) {
    const double x = std::lerp(panel_.x.low, panel_.x.high, (k + 0.5) / box_.width);
    std::vector<double> crossings;
    for (std::size_t i = 0, first = 0; i < mark.x.size(); ++i) {
      if (is_gap(mark, i)) {
        first = i + 1;
        continue;
      }
      const std::size_t next = i + 1 == mark.x.size() || is_gap(mark, i + 1) ? first : i + 1;
      if ((mark.x[i] <= x) == (mark.x[next] <= x)) continue;
      const double share = (x - mark.x[i]) / (mark.x[next] - mark.x[i]);
      crossings.push_back(box_.height *
                          (1 - std::lerp(panel_.y.fraction(mark.y[i]), panel_.y.fraction(mark.y[next]), share)));
    }
    std::ranges::sort(crossings);
    for (std::size_t i = 0; i + 1 < crossings.size(); i += 2) {
      for (int j = rounded(crossings[i]); j < rounded(crossings[i + 1]); ++j)
        canvas_.put(box_.left + k, box_.top + j, fill_of(mark), mark.ink);
    }
  }
}

// Bars that stand apart all have one width, which the eye would otherwise read as meaning something.
void Painter::bar(const Mark& mark, double x, double height) {
  const double cells = mark.bar_width / (panel_.x.high - panel_.x.low) * box_.width;
  const double middle = panel_.x.fraction(x) * box_.width;
  const bool touches = std::ranges::any_of(
      mark.x, [&](double other) { return std::abs(other - x - mark.bar_width) < 0.01 * mark.bar_width; });
  const int even_width = std::max(1, static_cast<int>(cells));
  const int first = rounded(middle - (touches ? cells : even_width) / 2);
  const int seam = cells >= 4 ? 1 : 0;
  const int end = touches ? std::max(first + 1, rounded(middle + cells / 2) - seam) : first + even_width;
  const int eighths = rounded(8 * box_.height * panel_.y.fraction(height));
  for (int k = std::max(0, first); k < std::min(end, box_.width); ++k) {
    for (int level = 0; 8 * level < eighths; ++level) {
      const int left = eighths - 8 * level;
      const bool is_filled = left >= (fill_of(mark) == block_of(8) ? 8 : 5);
      canvas_.put(box_.left + k, box_.top + box_.height - 1 - level, is_filled ? fill_of(mark) : block_of(left),
                  mark.ink);
    }
  }
}

void Painter::paint(const Mark& mark) {
  if (mark.kind == Mark::Kind::line) return line(mark);
  if (mark.kind == Mark::Kind::region) return region(mark);
  if (mark.kind == Mark::Kind::uprights) {
    for (const double x : mark.x) {
      for (int k = 0; std::isfinite(x) && k < box_.height; ++k) canvas_.put(column(x), box_.top + k, "┊", mark.ink);
    }
    return;
  }
  for (std::size_t i = 0; i < mark.x.size(); ++i) {
    const double x = mark.x[i], y = mark.y[i];
    if (!std::isfinite(x) || !std::isfinite(y)) continue;
    if (mark.kind == Mark::Kind::points) {
      symbol_of(mark).empty() ? canvas_.dot(dot_x(x), dot_y(y), mark.ink)
                              : canvas_.put(column(x), row(y), symbol_of(mark), mark.ink);
    } else if (panel_.y.rows.empty()) {
      bar(mark, x, y);
    } else if (dot_x(x) != dot_x(panel_.x.base())) {
      run(row(y), panel_.x.base(), x, fill_of(mark), mark.ink);
    }
  }
}

void Painter::tag(const Mark& line, std::string_view key) {
  double best = -1;
  std::size_t place = 0;
  for (std::size_t i = 0; i < line.x.size(); ++i) {
    double clearance = is_gap(line, i) ? -1 : 1;
    for (const Mark& other : panel_.marks) {
      if (&other == &line || other.kind != Mark::Kind::line || other.label.empty() || clearance < 0) continue;
      clearance =
          std::min(clearance, std::abs(panel_.y.fraction(line.y[i]) - panel_.y.fraction(height_at(other, line.x[i]))));
    }
    const double merit = clearance * (0.02 + panel_.y.fraction(line.y[i]));  // a peak reads better than a tail
    if (merit > best) std::tie(best, place) = std::pair(merit, i);
  }
  if (best >= 0) canvas_.write(column(line.x[place]), row(line.y[place]), key, line.ink);
}

void Painter::flag(const Mark& uprights, std::string_view key, int rows_down) {
  for (const double x : uprights.x) {
    if (std::isfinite(x)) canvas_.write(column(x), box_.top + rows_down % box_.height, key, uprights.ink);
  }
}

std::string swatch_of(const Mark& mark) {
  if (mark.kind == Mark::Kind::uprights) return "  ┊";
  if (mark.kind == Mark::Kind::line) return mark.ink.is_dashed ? "⠂⠂⠂" : "⠒⠒⠒";
  if (mark.kind == Mark::Kind::points) return symbol_of(mark).empty() ? "⠢⠡⠌" : fmt::format("  {}", symbol_of(mark));
  return fmt::format("{0}{0}{0}", fill_of(mark));
}

double height_at(const Mark& line, double x) {
  for (std::size_t i = 1; i < line.x.size(); ++i) {
    if (line.x[i - 1] <= x && x < line.x[i])
      return std::lerp(line.y[i - 1], line.y[i], (x - line.x[i - 1]) / (line.x[i] - line.x[i - 1]));
  }
  return 0;
}

std::string_view block_of(int eighths) {
  constexpr std::array<std::string_view, 8> blocks{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  return blocks[std::clamp(eighths, 1, 8) - 1];
}

}  // namespace bmod
