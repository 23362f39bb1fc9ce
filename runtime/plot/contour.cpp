// Marching squares, on the grid with a border round it that is below every level.
#include "runtime/plot/contour.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace bmod {
namespace {

struct Corner {
  int i, j;
  auto operator<=>(const Corner&) const = default;
};

using Crossing = std::pair<Corner, Corner>;  // a side of a cell: its end above the level, then its end below

std::size_t within(int position, const std::vector<double>& axis) {
  return static_cast<std::size_t>(std::clamp(position, 0, static_cast<int>(axis.size()) - 1));
}

double height_at(const HeightGrid& grid, Corner corner) {
  const bool is_border =
      corner.i < 0 || corner.j < 0 || corner.i >= std::ssize(grid.x) || corner.j >= std::ssize(grid.y);
  return is_border ? -infinity : grid.heights[within(corner.i, grid.x) * grid.y.size() + within(corner.j, grid.y)];
}

// Going round a cell, each side that leaves the region is joined to the next that enters it.
std::map<Crossing, Crossing> links_of(const HeightGrid& grid, double level) {
  std::map<Crossing, Crossing> links;
  for (int i = -1; i < std::ssize(grid.x); ++i) {
    for (int j = -1; j < std::ssize(grid.y); ++j) {
      const std::array<Corner, 4> corners{{{i, j}, {i + 1, j}, {i + 1, j + 1}, {i, j + 1}}};
      const auto is_above = [&](std::size_t k) { return height_at(grid, corners[k % 4]) > level; };
      for (std::size_t k = 0; k < 4; ++k) {
        if (!is_above(k) || is_above(k + 1)) continue;
        std::size_t last_below = k + 1;
        while (!is_above(last_below + 1)) ++last_below;
        links[{corners[k], corners[(k + 1) % 4]}] = {corners[(last_below + 1) % 4], corners[last_below % 4]};
      }
    }
  }
  return links;
}

}  // namespace

Mark region_above(const HeightGrid& grid, double level) {
  Mark region{Mark::Kind::region};
  std::map<Crossing, Crossing> links = links_of(grid, level);
  while (!links.empty()) {
    for (auto link = links.begin(); link != links.end();) {
      const auto [above, below] = link->first;
      const double ratio = (height_at(grid, above) - level) / (height_at(grid, above) - height_at(grid, below));
      const double share = std::isfinite(ratio) ? ratio : 1;
      region.add(std::lerp(grid.x[within(above.i, grid.x)], grid.x[within(below.i, grid.x)], share),
                 std::lerp(grid.y[within(above.j, grid.y)], grid.y[within(below.j, grid.y)], share));
      const Crossing next = link->second;
      links.erase(link);
      link = links.find(next);
    }
    region.lift_pen();
  }
  return region;
}

}  // namespace bmod
