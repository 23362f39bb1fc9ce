// Means that diverge far out or at a pole.
#include <algorithm>
#include <array>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/outskirts.hpp"
#include "runtime/infer/diagnose/zeros.hpp"
#include "runtime/infer/forward.hpp"

namespace bmod {
namespace lines {
namespace {

constexpr double span_of_doubles = 700;  // in logs

void add(Divergence& found, double sign, double size) {
  const double value = std::copysign(infinity, sign);
  found.value = found.size == 0 || found.value == value ? value : not_a_number;
  found.size += size;
}

// Either the quantity overflows while its mass is still rising, or the mass holds up to the end of a long ladder.
void add_far_end(std::span<const Rung> rungs, std::size_t i, Divergence& found, double log_share) {
  const auto value = [&](const Rung& rung) { return rung.reading.values[i]; };
  const auto mass = [&](std::size_t k) { return rungs[k].log_mass + std::log(std::abs(value(rungs[k]))); };
  const auto end = std::ranges::find_if_not(rungs, [&](const Rung& rung) { return std::isfinite(value(rung)); });
  const std::size_t count = end - rungs.begin();
  const bool overflows = end != rungs.end() && count > 0 && (std::isinf(value(*end)) || mass(count - 1) > 50);
  const std::size_t steps = overflows ? 1 : 2;
  if (count <= steps || (!overflows && rungs[count - 1].doublings < 28)) return;
  for (std::size_t k = count - steps; k < count; ++k) {
    if (!holds_up(mass(k - 1), mass(k), rungs[k].doublings - rungs[k - 1].doublings)) return;
  }
  add(found, value(rungs[count - 1]), span_of_doubles * std::exp(mass(count - 1) + log_share));
}

// Follows each coordinate to its ends.
void add_far_ends(Reader& reader, const Cloud& cloud, const Row& start, std::span<const Coordinate> coordinates,
                  std::span<Divergence> found, double log_share = 0) {
  for (const Coordinate& coordinate : coordinates) {
    for (const Move& move : moves_to_ends(cloud, coordinate, start)) {
      const std::vector<Rung> rungs = ladder(reader, cloud, start, {&move, 1});
      for (std::size_t i = 0; i < found.size(); ++i) add_far_end(rungs, i, found[i], log_share);
    }
  }
}

// A tail may grow heavier as another unknown goes out along a heavy tail of its own, as under few degrees of freedom.
void add_corners(Reader& reader, const Cloud& cloud, const Row& start, std::span<const Coordinate> all,
                 std::span<const Coordinate> coordinates, std::span<Divergence> found) {
  constexpr double least_doublings = 4, usual_doublings = 16, most_doublings = 24, deepest = -150;
  for (const Coordinate& first : all) {
    std::vector turns(coordinates.begin(), coordinates.end());
    std::erase_if(turns, [&](const Coordinate& turn) { return turn.column == first.column; });
    if (turns.empty()) continue;
    for (const Move& move : moves_to_ends(cloud, first, start)) {
      std::vector<Rung> rungs = ladder(reader, cloud, start, {&move, 1}, most_doublings);
      std::erase_if(rungs,
                    [](const Rung& rung) { return rung.doublings < least_doublings || rung.log_mass < deepest; });
      for (const Rung& rung : rungs) {
        if (&rung == &rungs.back() || rung.doublings == usual_doublings)
          add_far_ends(reader, cloud, rung.place, turns, found, rung.log_mass);
      }
    }
  }
}

// What changes its sign where f divides by 0.
std::vector<Expr> denominators_in(const Expr& f) {
  std::vector<Expr> divisors;
  for (const Expr& node : topological({&f, 1})) {
    if (node.is(Op::divide)) divisors.push_back(node.arg(1));
    if (node.is(Op::power) && node.arg(1).range().low < 0) divisors.push_back(node.arg(0));
    if (node.is(Op::tan)) divisors.push_back(cos(node.arg(0)));
    if (node->kind == Kind::trisolve) divisors.push_back(diagonal(node.arg(0), node->dimensions.rows));
    if (const Expr divisor = node->custom ? node->custom->divisor(node) : Expr()) divisors.push_back(divisor);
  }
  const auto passes_zeros = [](const Expr& node) {
    return node.is(Op::abs) || node.is(Op::square) || node.is(Op::sqrt) || node.is(Op::multiply) ||
           node.is(Op::power) || (node->kind == Kind::gather && node.arg(0).size() == 1);
  };
  std::vector<Expr> factors = topological(divisors, passes_zeros);
  std::erase_if(factors, [&](const Expr& node) { return passes_zeros(node) || !may_cross_zero(node); });
  return factors;
}

// However strong a pole is, it counts as much as one of the first order: so one that is many sds away does not count.
void add_pole(Reader& reader, const Zero& zero, std::span<Divergence> found) {
  for (const double side : {-1.0, 1.0}) {
    const std::vector<Reading> readings = around(reader, zero, std::array{side * 1e-1, side * 1e-6, side * 1e-9});
    for (std::size_t i = 0; i < found.size(); ++i) {
      const auto mass = [&](std::size_t k) {
        return readings[k].log_density + std::log(std::abs(readings[k].values[i]));
      };
      if (!(mass(3) - mass(2) > std::log(990.0)) && !std::isinf(readings[3].values[i])) continue;
      const double size = std::exp(readings[2].log_density) * 0.1 * std::abs(readings[1].values[i]);
      if (size > 0) add(found[i], readings[3].values[i], span_of_doubles * size);
    }
  }
}

// Each value of a count has a probability of its own, so no pole there is too weak. Each is tried at its greatest and
// at its least few, and all together at 0.
void add_ends_of_counts(Reader& reader, const Row& start, std::span<const Coordinate> coordinates,
                        std::span<Divergence> found) {
  std::vector<Row> rows{start, start};
  for (const Coordinate& count : coordinates) {
    if (!has_discrete_prior(*count.unknown)) continue;
    const Range range = count.unknown->node.range();
    const double least = rows[1][count.column] = std::clamp(0.0, range.low, range.high);
    for (const double value : {least, least + 1, least + 2, least + 3, range.high}) {
      if (value <= range.high && value < infinity) rows.emplace_back(start)[count.column] = value;
    }
  }
  if (rows.size() == 2) return;
  const std::vector<Reading> readings = reader.at(rows);
  for (const Reading& reading : std::span(readings).subspan(1)) {
    for (std::size_t i = 0; i < found.size() && std::exp(reading.log_density - readings[0].log_density) > 0; ++i) {
      if (std::isfinite(reading.values[i]) || !std::isfinite(readings[0].values[i])) continue;
      add(found[i], reading.values[i], infinity);
      if (std::isnan(reading.values[i])) found[i].value = not_a_number;
    }
  }
}

// What lies along the likeliest of the rays, where the quantity is well above all its draws.
void add_unmet(Reader& reader, const Cloud& cloud, const Row& start, std::span<const Coordinate> coordinates,
               std::span<const double> largest, std::span<Divergence> found) {
  constexpr double most_doublings = 64;
  for (const std::vector<Move>& ray : rays_from(cloud, coordinates, start)) {
    const std::vector<Rung> rungs = ladder(reader, cloud, start, ray, most_doublings);
    for (std::size_t i = 0; i < found.size(); ++i) {
      double total = 0;
      for (std::size_t k = 1; k < rungs.size(); ++k) {
        const double size = std::abs(rungs[k].reading.values[i]), step = rungs[k].doublings - rungs[k - 1].doublings;
        if (size > 2 * largest[i] && size < infinity) total += size * std::exp(rungs[k].log_mass) * step / 3;
      }
      found[i].unmet = std::max(found[i].unmet, total);
    }
  }
}

}  // namespace
}  // namespace lines

std::vector<Divergence> divergences(const Part& part, const Points& points, const Expr& f, const UnknownSet& axes) {
  using namespace lines;
  std::vector<Divergence> found(f.size());
  const Cloud cloud(part, points, points.weights);
  if (cloud.likely.empty()) return found;
  const auto coordinates = cloud.coordinates([&](const Unknown& u) { return axes.contains(u.node); }, most_axes);
  const std::vector<Zero> poles = zeros_of(denominators_in(f), cloud, infinity);
  if (coordinates.empty() && poles.empty()) return found;
  Reader reader(part, points, f);
  for (const Zero& pole : poles) add_pole(reader, pole, found);

  // A branch, or another unknown, may hide the growth from most draws, but not from the one where the quantity is
  // largest.
  const std::vector<double> sizes = values_at(sum(abs(f)), points);
  const std::array starts{cloud.likely.back(),
                          std::ranges::max(cloud.rows, {}, [&](std::size_t row) { return std::fmax(sizes[row], 0); })};
  for (const std::size_t row : starts) add_far_ends(reader, cloud, cloud.row(row), coordinates, found);
  add_ends_of_counts(reader, cloud.row(starts[0]), coordinates, found);
  const auto all = cloud.coordinates([](const Unknown& u) { return !has_discrete_prior(u); }, most_paired + 1);
  if (all.size() > most_paired || coordinates.empty()) return found;
  add_corners(reader, cloud, cloud.row(starts[0]), all, coordinates, found);
  std::vector<double> largest(f.size(), sizes[starts[1]]);
  if (f.size() > 1)
    for_each_column(abs(f), points,
                    [&](std::size_t i, std::span<double> column) { largest[i] = std::ranges::max(column); });
  add_unmet(reader, cloud, cloud.row(starts[0]), all, largest, found);
  return found;
}

}  // namespace bmod
