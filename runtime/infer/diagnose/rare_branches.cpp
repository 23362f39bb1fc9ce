// What a mean gets from branches that few draws take.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/outskirts.hpp"
#include "runtime/infer/diagnose/zeros.hpp"

namespace bmod {
namespace lines {
namespace {

constexpr double telling_hits = 10;

// What changes its sign where f goes from one branch to another.
std::vector<Expr> switches_in(const Expr& f) {
  std::vector<Expr> found;
  for (const Expr& node : topological({&f, 1})) {
    if (!node.is(Op::less) && !node.is(Op::less_equal) && !node.is(Op::min) && !node.is(Op::max)) continue;
    if (const Expr gap = node.arg(0) - node.arg(1); may_cross_zero(gap)) found.push_back(gap);
  }
  return found;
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

struct Trial {
  double value, width;  // how many values it stands for
};

void add_trials(Reader& reader, const Cloud& cloud, const Coordinate& coordinate, std::span<const std::size_t> holders,
                std::span<const Trial> trials, std::span<double> shares) {
  constexpr std::size_t starts = 3, most_at_once = 2 * lanes - 1;
  double share = 0;
  for (const std::size_t row : holders) share += cloud.weight(row);
  for (std::size_t first = 0; first < trials.size(); first += most_at_once) {
    const std::span<const Trial> some = trials.subspan(first, std::min(most_at_once, trials.size() - first));
    std::vector<Row> rows;
    for (std::size_t k = 0; k < starts; ++k) {
      const Row start = cloud.row(holders[k * holders.size() / starts]);
      rows.push_back(start);
      for (const Trial& trial : some) rows.emplace_back(start)[coordinate.column] = trial.value;
    }
    const std::vector<Reading> readings = reader.at(rows);
    for (std::size_t k = 0; k < starts * some.size(); ++k) {
      const std::size_t start = k / some.size() * (some.size() + 1), trial = k % some.size();
      const Reading &common = readings[start], &rare = readings[start + 1 + trial];
      const double odds = std::exp(rare.log_density - common.log_density);
      const double mass =
          std::min(share * some[trial].width * odds, telling_hits / static_cast<double>(cloud.rows.size())) / starts;
      for (std::size_t i = 0; i < shares.size() && mass > 0; ++i)
        shares[i] += std::fmax(mass * std::abs(rare.values[i] - common.values[i]), 0);
    }
  }
}

// Each value that few draws have, or none, is tried in a few of the draws that have the nearest common one.
void add_values(Reader& reader, const Cloud& cloud, const Coordinate& coordinate, std::span<double> shares) {
  constexpr int doublings = 12;
  std::map<double, std::vector<std::size_t>> seen;
  for (const std::size_t row : cloud.rows) seen[cloud.at(row, coordinate.column)].push_back(row);
  const Support support = coordinate.unknown->prior.support();
  std::map<double, double> widths;  // how many values each stands for
  const Range range = support.range();
  const bool is_long_run = coordinate.unknown->is_histogram_cell;  // those are tried as the values of a count are
  for (const double value : support.values) {
    if (!is_long_run || value == range.low || value == range.high) widths[value] = 1;
  }
  std::erase_if(seen, [](const auto& entry) { return static_cast<double>(entry.second.size()) < telling_hits; });
  if (seen.empty()) return;
  for (int k = 0; k < doublings && (support.kind == Support::Kind::integer || is_long_run); ++k) {
    for (const double far : {std::ldexp(1, k), std::ldexp(1.5, k + 1)})
      widths[seen.begin()->first - far] = widths[seen.rbegin()->first + far] = std::max(far / 3, 1.0);
  }
  std::map<double, std::vector<Trial>> beside;  // each common value
  for (const auto& [value, width] : widths) {
    if (seen.contains(value) || value < range.low || value > range.high) continue;
    const auto next = seen.upper_bound(value);
    beside[(next == seen.end() ? std::prev(next) : next)->first].push_back({value, width});
  }
  for (const auto& [common, trials] : beside) add_trials(reader, cloud, coordinate, seen[common], trials, shares);
}

}  // namespace
}  // namespace lines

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

}  // namespace bmod
