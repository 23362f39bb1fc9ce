#include "runtime/infer/diagnose/zeros.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/forward.hpp"

namespace bmod::lines {

bool may_cross_zero(const Expr& e) { return !e.known() && !e.range().whole && e.range().low < 0 && e.range().high > 0; }

std::vector<Zero> zeros_of(std::vector<Expr> functions, const Cloud& cloud, double most_hits) {
  constexpr std::size_t most_numbers = 20'000'000, most_surfaces = 8;
  if (functions.empty()) return {};
  Expr all = concat(std::move(functions));
  const std::size_t size = std::min(all.size(), most_numbers / cloud.points.count + 1);
  all = narrow(all, consecutive(size));
  const std::vector<double> values = values_at(all, cloud.points);
  struct Candidate {
    double distance;
    std::uint32_t element;
    std::size_t nearest;
    double share;
  };
  struct Tally {
    double hits = 0, above = 0, mean = 0, squares = 0, least = infinity;
    std::size_t nearest = 0;
  };
  std::vector<Tally> tallies(size, {.nearest = cloud.rows.empty() ? 0 : cloud.rows[0]});
  for (const std::size_t row : cloud.rows) {
    const double weight = cloud.weight(row);
    for (std::size_t i = 0; i < size; ++i) {
      const double value = values[row * size + i];
      Tally& tally = tallies[i];
      tally.hits += value > 0 ? 1 : 0;
      tally.above += value > 0 ? weight : 0;
      tally.mean += weight * value;
      tally.squares += weight * value * value;
      if (std::abs(value) < tally.least) std::tie(tally.least, tally.nearest) = std::pair(std::abs(value), row);
    }
  }
  std::vector<Candidate> candidates;
  for (std::uint32_t i = 0; i < size; ++i) {
    const auto& [hits, above, mean, squares, least, nearest] = tallies[i];
    if (std::min(hits, static_cast<double>(cloud.rows.size()) - hits) >= most_hits) continue;
    candidates.push_back(
        {std::fmin(mean * mean / squares, 1), i, nearest, std::max(std::min(above, 1 - above), cloud.weight(nearest))});
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::distance);
  candidates.resize(std::min(candidates.size(), most_surfaces));

  std::vector<Zero> zeros;
  for (const Candidate& candidate : candidates) {
    const Expr own = narrow(all, {candidate.element});
    Program function(cloud.points.nodes, {&own, 1});
    const Row start = cloud.row(candidate.nearest);
    const Row along = cloud.direction_of([&](std::size_t row) { return values[row * size + candidate.element]; });
    // The second way widens a scale too, as the far part of a heavy tail does.
    for (const Row& direction : {along, cloud.outwards_to(candidate.nearest)}) {
      std::optional<Crossing> found = crossing(function, start, direction);
      if (found) zeros.push_back({std::move(*found), start, std::min(3 * candidate.share, 0.4)});
      if (found && std::isfinite(most_hits)) break;
    }
  }
  return zeros;
}

std::vector<Reading> around(Reader& reader, const Zero& zero, std::span<const double> steps) {
  std::vector<Row> rows{zero.start};
  for (const double step : steps) rows.push_back(zero.crossing.beyond(step));
  std::vector<Reading> readings = reader.at(rows);
  const double shift = std::log(zero.density) - readings[0].log_density;
  for (Reading& reading : readings) reading.log_density = std::fmax(reading.log_density + shift, -infinity);
  return readings;
}

}  // namespace bmod::lines
