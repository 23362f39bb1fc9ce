#include "runtime/infer/diagnose/outskirts.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/lines.hpp"
#include "runtime/infer/forward.hpp"

namespace bmod {
namespace lines {
namespace {

constexpr std::size_t most_axes = 24, most_surfaces = 8, most_paired = 4;
constexpr double telling_hits = 10;
constexpr double span_of_doubles = 700;  // in logs

// Whether a log mass holds up from one rung to the next. What falls more slowly than this takes 10^4 logs to halve.
bool holds_up(double before, double after, double doublings) { return after - before > -5e-5 * doublings; }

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
  constexpr double least_doublings = 4, most_doublings = 16, deepest = -150;
  for (const Coordinate& first : all) {
    std::vector turns(coordinates.begin(), coordinates.end());
    std::erase_if(turns, [&](const Coordinate& turn) { return turn.column == first.column; });
    if (turns.empty()) continue;
    for (const Move& move : moves_to_ends(cloud, first, start)) {
      std::vector<Rung> rungs = ladder(reader, cloud, start, {&move, 1}, most_doublings);
      std::erase_if(rungs,
                    [](const Rung& rung) { return rung.doublings < least_doublings || rung.log_mass < deepest; });
      if (!rungs.empty()) add_far_ends(reader, cloud, rungs.back().place, turns, found, rungs.back().log_mass);
    }
  }
}

bool may_cross_zero(const Expr& e) { return !e.known() && !e.range().whole && e.range().low < 0 && e.range().high > 0; }

// What changes its sign where f divides by 0.
std::vector<Expr> denominators_in(const Expr& f) {
  std::vector<Expr> divisors;
  for (const Expr& node : topological({&f, 1})) {
    if (node.is(Op::divide)) divisors.push_back(node.arg(1));
    if (node.is(Op::power) && node.arg(1).range().low < 0) divisors.push_back(node.arg(0));
    if (node.is(Op::tan)) divisors.push_back(cos(node.arg(0)));
    if (node->kind == Kind::trisolve) divisors.push_back(diagonal(node.arg(0), node->dimensions.rows));
  }
  const auto passes_zeros = [](const Expr& node) {
    return node.is(Op::abs) || node.is(Op::square) || node.is(Op::sqrt) || node.is(Op::multiply) ||
           node.is(Op::power) || (node->kind == Kind::gather && node.arg(0).size() == 1);
  };
  std::vector<Expr> factors = topological(divisors, passes_zeros);
  std::erase_if(factors, [&](const Expr& node) { return passes_zeros(node) || !may_cross_zero(node); });
  return factors;
}

// What changes its sign where f goes from one branch to another.
std::vector<Expr> switches_in(const Expr& f) {
  std::vector<Expr> found;
  for (const Expr& node : topological({&f, 1})) {
    if (!node.is(Op::less) && !node.is(Op::less_equal) && !node.is(Op::min) && !node.is(Op::max)) continue;
    if (const Expr gap = node.arg(0) - node.arg(1); may_cross_zero(gap)) found.push_back(gap);
  }
  return found;
}

// A place where one element of such a function is 0, and the draw that it was reached from.
struct Zero {
  Crossing crossing;
  Row start;
  double density;  // of the function near that draw, for one sd
};

// Of the elements whose 0 is fewest sds away, leaving out those that have `most_hits` draws on either side.
std::vector<Zero> zeros_of(std::vector<Expr> functions, const Cloud& cloud, double most_hits) {
  constexpr std::size_t most_numbers = 20'000'000;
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
  std::vector<Candidate> candidates;
  for (std::uint32_t i = 0; i < size; ++i) {
    const auto distance = [&](std::size_t row) { return std::fmin(std::abs(values[row * size + i]), infinity); };
    double hits = 0, above = 0, mean = 0, squares = 0;
    for (const std::size_t row : cloud.rows) {
      const double value = values[row * size + i];
      hits += value > 0 ? 1 : 0;
      above += value > 0 ? cloud.weight(row) : 0;
      mean += cloud.weight(row) * value;
      squares += cloud.weight(row) * value * value;
    }
    if (std::min(hits, static_cast<double>(cloud.rows.size()) - hits) >= most_hits) continue;
    const std::size_t nearest = std::ranges::min(cloud.rows, {}, distance);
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

// The start's own reading, and then those at these steps beyond the crossing, with their densities for one sd.
std::vector<Reading> around(Reader& reader, const Zero& zero, std::span<const double> steps) {
  std::vector<Row> rows{zero.start};
  for (const double step : steps) rows.push_back(zero.crossing.beyond(step));
  std::vector<Reading> readings = reader.at(rows);
  const double shift = std::log(zero.density) - readings[0].log_density;
  for (Reading& reading : readings) reading.log_density = std::fmax(reading.log_density + shift, -infinity);
  return readings;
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

void add_branch(Reader& reader, const Zero& zero, std::span<double> shares) {
  constexpr std::array steps{-3.0, -1.0, -0.3, -0.1, -1e-6, 1e-6, 0.1, 0.3, 1.0, 3.0};
  constexpr std::size_t middle = steps.size() / 2;
  const std::vector<Reading> readings = around(reader, zero, steps);
  const bool is_rare_beyond = readings[steps.size() - 1].log_density < readings[2].log_density;
  const Reading& common = readings[1 + (is_rare_beyond ? middle - 1 : middle)];
  for (std::size_t k = is_rare_beyond ? middle : 0; k < (is_rare_beyond ? steps.size() : middle); ++k) {
    const double mass = std::exp(readings[1 + k].log_density) * std::max(std::abs(steps[k]), 0.1);
    for (std::size_t i = 0; i < shares.size() && mass > 0; ++i)
      shares[i] += std::fmax(mass * std::abs(readings[1 + k].values[i] - common.values[i]), 0);
  }
}

// Each value that few draws have, or none, is tried in a few of the draws that have the nearest common one.
void add_values(Reader& reader, const Cloud& cloud, const Coordinate& coordinate, std::span<double> shares) {
  constexpr std::size_t starts = 3;
  constexpr int doublings = 12;
  std::map<double, std::vector<std::size_t>> seen;
  for (const std::size_t row : cloud.rows) seen[cloud.at(row, coordinate.column)].push_back(row);
  const Support support = coordinate.unknown->prior.support();
  std::map<double, double> widths;  // how many values each stands for
  for (const double value : support.values) widths[value] = 1;
  std::erase_if(seen, [](const auto& entry) { return static_cast<double>(entry.second.size()) < telling_hits; });
  if (seen.empty()) return;
  for (int k = 0; k < doublings && support.kind == Support::Kind::integer; ++k) {
    for (const double far : {std::ldexp(1, k), std::ldexp(1.5, k + 1)})
      widths[seen.begin()->first - far] = widths[seen.rbegin()->first + far] = std::max(far / 3, 1.0);
  }
  for (const auto& [value, width] : widths) {
    if (seen.contains(value) || value < support.range().low || value > support.range().high) continue;
    const auto next = seen.upper_bound(value);
    const std::vector<std::size_t>& holders = (next == seen.end() ? std::prev(next) : next)->second;
    double share = 0;
    for (const std::size_t row : holders) share += cloud.weight(row);
    std::vector<Row> rows;
    for (std::size_t k = 0; k < starts; ++k) {
      rows.insert(rows.end(), 2, cloud.row(holders[k * holders.size() / starts]));
      rows.back()[coordinate.column] = value;
    }
    const std::vector<Reading> readings = reader.at(rows);
    for (std::size_t k = 0; k < rows.size(); k += 2) {
      const double odds = std::exp(readings[k + 1].log_density - readings[k].log_density);
      const double mass =
          std::min(share * width * odds, telling_hits / static_cast<double>(cloud.rows.size())) / starts;
      for (std::size_t i = 0; i < shares.size() && mass > 0; ++i)
        shares[i] += std::fmax(mass * std::abs(readings[k + 1].values[i] - readings[k].values[i]), 0);
    }
  }
}

// Its mass holds up at the end of a long ladder. Or else the density is level until the arithmetic overflows.
bool is_endless(std::span<const Rung> rungs) {
  constexpr double far = 24;
  const std::size_t count = rungs.size();
  const auto is_level = [&](std::size_t k) {
    return std::abs(rungs[k].reading.log_density - rungs[k - 1].reading.log_density) < 1e-3;
  };
  if (count < 6) return false;
  if (rungs.back().doublings <= far)
    return is_level(count - 1) && is_level(count - 2) && rungs.back().log_mass > rungs[count - 2].log_mass;
  for (std::size_t k = count - 3; k < count; ++k) {
    if (!holds_up(rungs[k - 1].log_mass, rungs[k].log_mass, rungs[k].doublings - rungs[k - 1].doublings)) return false;
  }
  return true;
}

// Each alone, and along the ridges where only a ratio or a product is known: in pairs, and all together.
std::vector<std::vector<Move>> rays_from(const Cloud& cloud, std::span<const Coordinate> axes, const Row& start) {
  std::vector<std::vector<Move>> rays;
  std::vector<Move> growing;
  for (const Coordinate& axis : axes) {
    for (const Move& move : moves_to_ends(cloud, axis, start)) {
      rays.push_back({move});
      if (move.power > 0 && move.offset * start[axis.column] > 0 && !has_discrete_prior(*axis.unknown))
        growing.push_back({axis.column, 0, start[axis.column], 1});
    }
  }
  for (std::size_t a = 0; a < growing.size() && growing.size() <= most_paired; ++a) {
    for (std::size_t b = 0; b < growing.size(); ++b) {
      if (a < b) rays.push_back({growing[a], growing[b]});
      if (a != b) rays.push_back({growing[a], {growing[b].column, 0, growing[b].offset, -1}});
    }
  }
  if (growing.size() > 2) rays.push_back(growing);
  return rays;
}

// What lies along the likeliest of the rays, where the quantity is well above all its draws.
void add_unmet(Reader& reader, const Cloud& cloud, const Row& start, std::span<const Coordinate> coordinates,
               double largest, std::span<Divergence> found) {
  constexpr double most_doublings = 64;
  for (const std::vector<Move>& ray : rays_from(cloud, coordinates, start)) {
    const std::vector<Rung> rungs = ladder(reader, cloud, start, ray, most_doublings);
    for (std::size_t i = 0; i < found.size(); ++i) {
      double total = 0;
      for (std::size_t k = 1; k < rungs.size(); ++k) {
        const double size = std::abs(rungs[k].reading.values[i]), step = rungs[k].doublings - rungs[k - 1].doublings;
        if (size > 2 * largest && size < infinity) total += size * std::exp(rungs[k].log_mass) * step / 3;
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
  const auto all = cloud.coordinates([](const Unknown& u) { return !has_discrete_prior(u); }, most_paired + 1);
  if (all.size() > most_paired || coordinates.empty()) return found;
  add_corners(reader, cloud, cloud.row(starts[0]), all, coordinates, found);
  if (f.size() == 1) add_unmet(reader, cloud, cloud.row(starts[0]), all, sizes[starts[1]], found);
  return found;
}

std::vector<double> unmet_shares(const Part& part, const Points& points, std::span<const double> weights,
                                 const Expr& f) {
  using namespace lines;
  std::vector<double> shares(f.size());
  const std::vector<Expr> switches = switches_in(f);
  const bool is_plain_array = f.size() > 1 && (f->kind == Kind::gather ? f.arg(0) : f)->kind == Kind::unknown;
  const auto is_branch = [&](const Unknown& u) {
    return !is_plain_array && has_discrete_prior(u) && depends_on(f, u.node);
  };
  if (switches.empty() && std::ranges::none_of(part.unknowns, is_branch)) return shares;
  const Cloud cloud(part, points, weights);
  if (cloud.likely.empty()) return shares;
  const std::vector<Coordinate> coordinates = cloud.coordinates(is_branch, most_axes);
  const std::vector<Zero> zeros = zeros_of(switches, cloud, telling_hits);
  if (coordinates.empty() && zeros.empty()) return shares;
  Reader reader(part, points, f);
  for (const Zero& zero : zeros) add_branch(reader, zero, shares);
  for (const Coordinate& coordinate : coordinates) add_values(reader, cloud, coordinate, shares);
  return shares;
}

std::optional<std::pair<std::string, Span>> improper_direction(const Part& part, const Points& points,
                                                               const UnknownSet& axes) {
  using namespace lines;
  const Cloud cloud(part, points, points.weights);
  const auto coordinates = cloud.coordinates([&](const Unknown& u) { return axes.contains(u.node); }, most_axes);
  if (coordinates.empty() || cloud.likely.empty()) return std::nullopt;
  Reader reader(part, points, 0.0);
  const Row start = cloud.row(cloud.likely.back());
  for (const std::vector<Move>& ray : rays_from(cloud, coordinates, start)) {
    if (!is_endless(ladder(reader, cloud, start, ray))) continue;
    const Coordinate& blamed = *std::ranges::find(coordinates, ray[0].column, &Coordinate::column);
    return std::pair(blamed.unknown->element_name(blamed.element), blamed.unknown->span);
  }
  return std::nullopt;
}

}  // namespace bmod
