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

// Each value that few draws have, or none, is tried in a few of the draws that have the nearest common one.
void add_values(Reader& reader, const Cloud& cloud, const Coordinate& coordinate, std::span<double> shares) {
  constexpr std::size_t starts = 3;
  constexpr int doublings = 12;
  std::map<double, std::vector<std::size_t>> seen;
  for (const std::size_t row : cloud.rows) seen[cloud.at(row, coordinate.column)].push_back(row);
  const Support support = coordinate.unknown->prior.support();
  std::map<double, double> widths;  // how many values each stands for
  const Range range = support.range();
  // The cells of a method's own tables are tried as the values of a count are.
  const bool is_long_run = coordinate.unknown->role == Unknown::Role::internal && coordinate.unknown->node.size() > 1 &&
                           support.values.size() > most_axes && range.whole;
  for (const double value : support.values) {
    if (!is_long_run || value == range.low || value == range.high) widths[value] = 1;
  }
  std::erase_if(seen, [](const auto& entry) { return static_cast<double>(entry.second.size()) < telling_hits; });
  if (seen.empty()) return;
  for (int k = 0; k < doublings && (support.kind == Support::Kind::integer || is_long_run); ++k) {
    for (const double far : {std::ldexp(1, k), std::ldexp(1.5, k + 1)})
      widths[seen.begin()->first - far] = widths[seen.rbegin()->first + far] = std::max(far / 3, 1.0);
  }
  for (const auto& [value, width] : widths) {
    if (seen.contains(value) || value < range.low || value > range.high) continue;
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
