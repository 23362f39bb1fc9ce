#include "stdlib/distributions/spatial/contrasts.hpp"

#include <array>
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

Contrasts::Contrasts(const Neighbours& map) : ends_(map.size()) {
  std::vector<bool> is_open(map.size());
  std::vector<double> basis_vector(map.size());
  std::uint32_t regions_made = 0;
  for (std::vector<Index> regions = map.parts; !regions.empty();) {
    Level level;
    std::vector<Index> halves;
    for (std::uint32_t parent = 0; parent < regions.size(); ++parent) {
      if (regions[parent].size() == 1) continue;
      const Index order = end_to_end(regions[parent], map, is_open);
      const auto middle = order.begin() + std::ssize(order) / 2;
      double sign = -1;
      for (const Index& half : std::array{Index(order.begin(), middle), Index(middle, order.end())}) {
        const double height =
            (sign = -sign) * std::sqrt(1 / static_cast<double>(half.size()) - 1 / static_cast<double>(order.size()));
        level.parents.push_back(parent);
        level.coordinates.push_back(size());
        level.multiples.push_back(height);
        ++regions_made;
        for (const std::uint32_t place : halves.emplace_back(half)) {
          basis_vector[place] = height;
          ends_[place] = regions_made;
        }
      }
      roughness_.push_back(squared_differences(order, basis_vector, map));
      for (const std::uint32_t place : order) basis_vector[place] = 0;
    }
    if (!halves.empty()) levels_.push_back(std::move(level));
    regions = std::move(halves);
  }
}

Expr Contrasts::field(const Expr& coordinates) const {
  std::vector<Expr> means{0.0};
  for (const Level& level : levels_) {
    const Expr rise = Expr(level.multiples) * gather(coordinates, level.coordinates);
    means.push_back(means.size() == 1 ? rise : gather(means.back(), level.parents) + rise);
  }
  return gather(concat(std::move(means)), ends_);
}

Expr Contrasts::coordinates(const Expr& field) const {
  std::size_t end = 1 + 2 * size();
  const Expr alone = scatter_add(field, ends_, end);
  Expr total = broadcast(0.0, size()), from_below = 0.0;
  for (std::size_t k = levels_.size(); k-- > 0;) {
    const Level& level = levels_[k];
    const Expr sums = slice(alone, end -= level.parents.size(), level.parents.size()) + from_below;
    total = total + scatter_add(Expr(level.multiples) * sums, level.coordinates, size());
    if (k > 0) from_below = scatter_add(sums, level.parents, levels_[k - 1].parents.size());
  }
  return total;
}

}  // namespace bmod
