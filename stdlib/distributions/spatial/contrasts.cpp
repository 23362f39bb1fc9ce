#include "stdlib/distributions/spatial/contrasts.hpp"

#include <cmath>

#include "lang/graph/math.hpp"

namespace bmod {
namespace {

// By distance from a far end, so that a cut in the middle crosses few edges. `is_open` is all false, before and after.
Index end_to_end(Index region, const Neighbours& map, std::vector<bool>& is_open) {
  for (int sweep = 0; sweep < 2; ++sweep) {
    for (const std::uint32_t place : region) is_open[place] = true;
    Index order;
    for (auto start = region.rbegin(); start != region.rend(); ++start) {
      if (is_open[*start]) std::ranges::copy(map.reach(*start, is_open), std::back_inserter(order));
    }
    region = std::move(order);
  }
  return region;
}

// Of a field that is 0 outside the region.
double squared_differences(const Index& region, const std::vector<double>& field, const Neighbours& map) {
  double total = 0;
  for (const std::uint32_t place : region) {
    for (const std::uint32_t other : map.adjacent[place])
      total += std::pow(field[place] - field[other], 2) / (field[other] == 0 ? 1 : 2);
  }
  return total;
}

}  // namespace

Contrasts::Contrasts(const Neighbours& map) : place_count_(map.size()) {
  std::vector<bool> is_open(map.size());
  std::vector<double> basis_vector(map.size());
  for (std::vector<Index> regions = map.parts;;) {
    Level level;
    std::array<std::vector<Index>, 2> halves;
    for (std::uint32_t parent = 0; parent < regions.size(); ++parent) {
      if (regions[parent].size() == 1) continue;
      const Index order = end_to_end(regions[parent], map, is_open);
      const auto middle = order.begin() + std::ssize(order) / 2;
      level.parents.push_back(parent);
      for (const int side : {0, 1}) {
        const Index& half =
            halves[side].emplace_back(side == 0 ? order.begin() : middle, side == 0 ? middle : order.end());
        const double height = std::sqrt(1 / static_cast<double>(half.size()) - 1 / static_cast<double>(order.size()));
        level.heights[side].push_back(side == 0 ? height : -height);
        for (const std::uint32_t place : half) basis_vector[place] = level.heights[side].back();
      }
      roughness_.push_back(squared_differences(order, basis_vector, map));
      for (const std::uint32_t place : order) basis_vector[place] = 0;
    }
    if (level.parents.empty()) break;
    regions = std::move(halves[0]);
    std::ranges::move(halves[1], std::back_inserter(regions));
    for (std::uint32_t k = 0; k < regions.size(); ++k) {
      if (regions[k].size() > 1) continue;
      level.leaves.push_back(k);
      leaf_places_.push_back(regions[k][0]);
    }
    levels_.push_back(std::move(level));
  }
}

Expr Contrasts::field(const Expr& coordinates) const {
  std::vector<Expr> found;
  Expr means;
  for (std::size_t first = 0; const Level& level : levels_) {
    const Expr own = slice(coordinates, first, level.parents.size());
    const Expr above = means ? gather(means, level.parents) : 0.0;
    means = concat({above + Expr(level.heights[0]) * own, above + Expr(level.heights[1]) * own});
    if (!level.leaves.empty()) found.push_back(gather(means, level.leaves));
    first += own.size();
  }
  return scatter_add(concat(std::move(found)), leaf_places_, place_count_);
}

Expr Contrasts::coordinates(const Expr& field) const {
  const Expr alone = gather(field, leaf_places_);
  std::vector<Expr> found(levels_.size());
  Expr sums = 0.0;
  for (std::size_t k = levels_.size(), end = alone.size(); k-- > 0;) {
    const Level& level = levels_[k];
    const std::size_t cuts = level.parents.size(), ending = level.leaves.size();
    end -= ending;
    if (ending > 0) sums = sums + scatter_add(slice(alone, end, ending), level.leaves, 2 * cuts);
    const Expr first = slice(sums, 0, cuts), second = slice(sums, cuts, cuts);
    found[k] = Expr(level.heights[0]) * first + Expr(level.heights[1]) * second;
    if (k > 0) sums = scatter_add(first + second, level.parents, 2 * levels_[k - 1].parents.size());
  }
  return concat(std::move(found));
}

}  // namespace bmod
