#include "runtime/plot/clip.hpp"

#include <algorithm>
#include <cmath>

namespace bmod {
namespace {

bool holds(const Scale& scale, double value) {
  const double slack = 1e-9 * (scale.high - scale.low);
  return !scale.rows.empty() || (value >= scale.low - slack && value <= scale.high + slack);
}

// A finite stand-in for an infinite value, from which a line leaves as good as straight out.
double within_reach(const Scale& scale, double value) {
  const double reach = 1e4 * (scale.high - scale.low);
  return std::isinf(value) && scale.rows.empty() ? std::clamp(value, scale.low - reach, scale.high + reach) : value;
}

// Adds a corner wherever a side crosses the line of an edge, so that each side is wholly in or wholly out.
Mark with_crossings(const Mark& mark, const Panel& panel) {
  Mark more{mark.kind, mark.ink, mark.label, {}, {}, mark.bar_width, mark.is_detail};
  const auto is_gap = [&](std::size_t i) {
    return i == mark.x.size() || std::isnan(mark.x[i]) || std::isnan(mark.y[i]);
  };
  for (std::size_t i = 0, first = 0; i < mark.x.size(); ++i) {
    const double x = within_reach(panel.x, mark.x[i]), y = within_reach(panel.y, mark.y[i]);
    more.add(x, y);
    if (is_gap(i)) first = i + 1;
    if (is_gap(i) || (is_gap(i + 1) && mark.kind == Mark::Kind::line)) continue;
    const std::size_t next = is_gap(i + 1) ? first : i + 1;
    const double across = within_reach(panel.x, mark.x[next]) - x, up = within_reach(panel.y, mark.y[next]) - y;
    std::vector<double> shares{(panel.x.low - x) / across, (panel.x.high - x) / across};
    if (panel.y.rows.empty()) shares.insert(shares.end(), {(panel.y.low - y) / up, (panel.y.high - y) / up});
    std::erase_if(shares, [](double share) { return !(share > 0 && share < 1); });
    std::ranges::sort(shares);
    for (const double share : shares) more.add(x + share * across, y + share * up);
  }
  return more;
}

}  // namespace

// A region or a bar that runs beyond an edge is pressed against it when it is drawn. All else has to go.
void clip_marks(Panel& panel) {
  for (Mark& mark : panel.marks) {
    using enum Mark::Kind;
    if (mark.kind == line || mark.kind == region) mark = with_crossings(mark, panel);
    if (mark.kind == region || (mark.kind == bars && !panel.y.rows.empty())) continue;
    for (std::size_t i = 0; i < mark.x.size(); ++i) {
      const bool has_any_height = mark.kind == bars || mark.kind == uprights;
      if (!holds(panel.x, mark.x[i]) || !(has_any_height || holds(panel.y, mark.y[i])))
        mark.x[i] = mark.y[i] = not_a_number;
    }
  }
  std::erase_if(panel.annotations, [&](const Annotation& note) { return !holds(panel.x, note.x); });
}

}  // namespace bmod
