// A density on one line.
#include <algorithm>
#include <cmath>

#include "runtime/io/digits.hpp"
#include "runtime/render/plot/draw.hpp"
#include "runtime/render/plot/painter.hpp"

namespace bmod {
namespace {

// Where there are fewer bars than cells, each bar has a whole number of them.
std::vector<double> bar_heights(const Mark& bars, std::size_t cells) {
  const double span = bars.x.back() - bars.x.front();
  double gap = span;
  for (std::size_t i = 1; i < bars.x.size(); ++i) gap = std::min(gap, bars.x[i] - bars.x[i - 1]);
  const auto slots = static_cast<std::size_t>(std::min(std::round(span / gap) + 1, static_cast<double>(cells)));
  const std::size_t each = std::min<std::size_t>(cells / slots, 3);
  std::vector<double> heights(slots * each);
  for (std::size_t i = 0; i < bars.x.size(); ++i) {
    const auto slot =
        static_cast<std::size_t>(std::round((bars.x[i] - bars.x.front()) / span * static_cast<double>(slots - 1)));
    for (std::size_t k = slot * each; k < (slot + 1) * each; ++k) heights[k] = std::max(heights[k], bars.y[i]);
  }
  return heights;
}

std::vector<double> curve_heights(const Mark& curve, std::size_t cells) {
  std::vector<double> heights;
  for (std::size_t k = 0; k < cells; ++k) {
    heights.push_back(height_at(curve, std::lerp(curve.x.front(), curve.x.back(),
                                                 (static_cast<double>(k) + 0.5) / static_cast<double>(cells))));
  }
  return heights;
}

}  // namespace

std::string density_sketch(const Figure& figure, std::size_t cells) {
  if (cells == 0 || figure.panels.size() != 1 || !figure.panels[0].y.rows.empty()) return "";
  const std::vector<Mark>& marks = figure.panels[0].marks;
  if (std::ranges::count(marks, false, &Mark::is_detail) != 1) return "";
  const Mark& mark = *std::ranges::find(marks, false, &Mark::is_detail);
  if (mark.x.size() < 2 || !(mark.x.front() < mark.x.back())) return "";
  const std::vector<double> heights =
      mark.kind == Mark::Kind::bars ? bar_heights(mark, cells) : curve_heights(mark, cells);
  const double top = std::ranges::max(heights), span = mark.x.back() - mark.x.front();
  if (!std::isnormal(top)) return "";
  std::string blocks;
  for (const double height : heights)
    blocks += height > 0 ? block_of(static_cast<int>(std::ceil(8 * height / top))) : " ";
  const double unit = std::pow(10.0, std::floor(std::log10(span)) - 1);
  const auto end_label = [&](double x) { return digits_that_hold(std::round(x / unit) * unit, 0, span); };
  return fmt::format("{} {} {}", end_label(mark.x.front()), blocks, end_label(mark.x.back()));
}

}  // namespace bmod
