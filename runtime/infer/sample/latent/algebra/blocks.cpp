#include "runtime/infer/sample/latent/algebra/blocks.hpp"

#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>
#include <algorithm>
#include <numeric>

#include "lang/base/run.hpp"
#include "lang/graph/math.hpp"

namespace bmod::latent {
namespace {

// `visit(add)` calls add(list, place) for each place, and does the same both times. Gives each list in that order.
template <typename Visit>
Lists listed_by(std::size_t count, Visit visit) {
  Lists lists{Index(count + 1)};
  visit([&](std::uint32_t list, std::uint32_t) { ++lists.starts[list + 1]; });
  std::partial_sum(lists.starts.begin(), lists.starts.end(), lists.starts.begin());
  lists.places.resize(lists.starts.back());
  Index next = lists.starts;
  visit([&](std::uint32_t list, std::uint32_t place) { lists.places[next[list]++] = place; });
  return lists;
}

Index positions_in(const Index& order, std::size_t effects) {
  Index positions(effects + 1, nowhere);
  for (std::uint32_t k = 0; k < order.size(); ++k) positions[order[k]] = k;
  return positions;
}

// The neighbours of each member that come before it, by their positions.
Lists earlier_neighbours(const Precision& precision, const Index& members) {
  const Index positions = positions_in(members, precision.size);
  return listed_by(members.size(), [&](auto add) {
    for (const Precision::Place& place : precision.places) {
      const auto [low, high] = std::minmax(positions[place.row], positions[place.column]);
      if (high != nowhere && low != high) add(high, low);
    }
  });
}

Index by_minimum_degree(const Precision& precision, const Index& members) {
  const Lists neighbours = earlier_neighbours(precision, members);
  const auto count = static_cast<int>(members.size());
  std::vector<int> starts{0}, rows;
  for (int k = 0; k < count; ++k) {
    const auto earlier = neighbours[k];
    const auto first = rows.insert(rows.end(), earlier.begin(), earlier.end());
    std::sort(first, rows.end());
    rows.erase(std::unique(first, rows.end()), rows.end());
    rows.push_back(k);
    starts.push_back(static_cast<int>(rows.size()));
  }
  const std::vector<float> ones(rows.size(), 1);
  using Matrix = Eigen::SparseMatrix<float>;
  const Matrix upper = Eigen::Map<const Matrix>(count, count, starts.back(), starts.data(), rows.data(), ones.data());
  Eigen::AMDOrdering<int>::PermutationType permutation;
  Eigen::AMDOrdering<int>()(upper.selfadjointView<Eigen::Upper>(), permutation);
  Index order;
  for (int k = 0; k < count; ++k) order.push_back(members[permutation.indices()[k]]);
  return order;
}

Index by_degree(const Precision& precision) {
  Index degrees(precision.size + 1), order = consecutive(precision.size);
  for (const Precision::Place& place : precision.places) ++degrees[place.row], ++degrees[place.column];
  std::ranges::stable_sort(order, {}, [&](std::uint32_t effect) { return degrees[effect]; });
  return order;
}

// The columns list their rows by position. False if there would be too many meetings.
bool find_meetings(Triangle& triangle) {
  constexpr std::size_t most_meetings = 40'000'000, least_panel_rows = 3;
  const Lists& columns = triangle.columns;
  triangle.opens_panel.resize(triangle.size());
  Index unlike;  // the columns that have meetings of their own
  std::size_t count = 0;
  for (std::uint32_t j = 0, alike = 0; j < triangle.size(); ++j) {
    const auto own = columns[j], rows = own.subspan(1);
    const auto earlier = j > 0 ? columns[j - 1].subspan(1) : own.first(0);
    const bool is_twin = j > 0 && std::ranges::equal(earlier, rows), follows = std::ranges::equal(earlier, own);
    alike = is_twin || follows ? alike + 1 : 1;
    if (alike >= Triangle::panel && rows.size() >= least_panel_rows) {
      triangle.opens_panel[j + 1 - Triangle::panel] = 1;
      alike = 0;
    }
    if (is_twin || follows) {
      triangle.first_meetings.push_back(triangle.first_meetings.back() + (follows ? earlier.size() : 0));
      continue;
    }
    triangle.first_meetings.push_back(count);
    unlike.push_back(j);
    count += rows.size() * (rows.size() + 1) / 2;
    if (count > most_meetings) return false;
  }
  triangle.meetings.reserve(count);
  for (const std::uint32_t j : unlike) {
    poll_interrupt();
    const auto rows = columns[j].subspan(1);
    for (std::size_t a = 0; a < rows.size(); ++a) {
      const auto column = columns[rows[a]];
      auto found = column.begin();
      for (const std::uint32_t row : rows.subspan(a)) {
        if (*found != row) found = std::lower_bound(found, column.end(), row);
        triangle.meetings.push_back(columns.starts[rows[a]] + (found++ - column.begin()));
      }
    }
  }
  return true;
}

// Row k of L holds the paths in the elimination tree from k's earlier neighbours up to k.
std::optional<Triangle> triangle_over(const Precision& precision, const Index& order, double most_work) {
  const double most_entries = 3e6 + 4.0 * order.size();
  const Lists neighbours = earlier_neighbours(precision, order);
  const auto count = static_cast<std::uint32_t>(order.size());
  Index parents(count, nowhere), seen(count, nowhere), heights(count, 1);
  Triangle triangle;
  Lists rows;
  double work = 0;
  for (std::uint32_t k = 0; k < count; ++k) {
    poll_interrupt();
    seen[k] = k;
    for (std::uint32_t j : neighbours[k]) {
      for (; seen[j] != k; j = parents[j]) {
        if (parents[j] == nowhere) parents[j] = k;
        seen[j] = k;
        rows.places.push_back(j);
        work += ++heights[j];
      }
    }
    if (work > most_work || rows.places.size() > most_entries) return std::nullopt;
    rows.starts.push_back(rows.places.size());
  }
  Lists& columns = triangle.columns;
  for (const std::uint32_t height : heights) columns.starts.push_back(columns.starts.back() + height);
  columns.places.resize(columns.starts.back());
  Index next = columns.starts;
  for (std::uint32_t k = 0; k < count; ++k) {
    columns.places[next[k]++] = k;
    for (const std::uint32_t j : rows[k]) columns.places[next[j]++] = k;
  }
  if (!find_meetings(triangle)) return std::nullopt;
  for (std::uint32_t& row : columns.places) row = order[row];
  return triangle;
}

// For the largest group that no triangle covers, leaves out the largest of the others until the rest are affordable.
std::vector<Triangle> by_groups(const Precision& precision, const Index& groups, double most_work) {
  constexpr std::size_t most_triangles = 6, least_left_out = 50;
  Index sizes(std::ranges::max(groups) + 1);
  for (const std::uint32_t group : groups) ++sizes[group];
  Index by_size = consecutive(sizes.size());
  std::ranges::stable_sort(by_size, std::greater(), [&](std::uint32_t group) { return sizes[group]; });
  std::vector<bool> is_covered(sizes.size());
  std::vector<Triangle> triangles;
  for (const std::uint32_t own : by_size) {
    if (is_covered[own] || sizes[own] == 0) continue;
    std::vector<bool> is_out(sizes.size());
    std::optional<Triangle> triangle;
    for (auto other = by_size.begin(); !triangle; ++other) {
      if (other == by_size.end() || sizes[*other] < least_left_out || triangles.size() == most_triangles) return {};
      if (*other == own) continue;
      is_out[*other] = true;
      Index members = consecutive(groups.size());
      std::erase_if(members, [&](std::uint32_t effect) { return is_out[groups[effect]]; });
      triangle = triangle_over(precision, by_minimum_degree(precision, members), most_work);
    }
    for (std::size_t group = 0; group < sizes.size(); ++group) is_covered[group] = is_covered[group] || !is_out[group];
    triangles.push_back(std::move(*triangle));
  }
  return triangles;
}

std::vector<Triangle> plan_triangles(const Precision& precision, const Index& groups, double pass) {
  // NUTS takes tens of gradients for a draw, and hundreds on a field, which cannot be split.
  constexpr double cheap = 30, bearable = 150;
  // Where groupings cross so often, the search for an order is slow, and seldom betters the least connected first.
  constexpr std::size_t many_places = 48;
  const bool is_tangled = precision.places.size() > many_places * precision.size;
  const auto best_order = [&] { return by_minimum_degree(precision, consecutive(precision.size)); };
  const Index order = is_tangled ? by_degree(precision) : best_order();
  std::optional<Triangle> whole = triangle_over(precision, order, cheap * pass);
  if (!whole) {
    std::vector<Triangle> several = by_groups(precision, groups, cheap * pass);
    if (!several.empty()) return several;
    whole = triangle_over(precision, is_tangled ? best_order() : order, bearable * pass);
  }
  std::vector<Triangle> one;
  if (whole) one.push_back(std::move(*whole));
  return one;
}

}  // namespace

Index Triangle::positions(std::size_t effects) const {
  Index found(effects + 1, nowhere);
  for (std::uint32_t j = 0; j < size(); ++j) found[effect(j)] = j;
  return found;
}

std::optional<std::uint32_t> Triangle::entry_of(const Index& positions, std::uint32_t effect,
                                                std::uint32_t other) const {
  const auto [low, high] = std::minmax(positions[effect], positions[other]);
  if (high == nowhere) return std::nullopt;
  const auto column = columns[low];
  const auto found = std::ranges::lower_bound(column, high, {}, [&](std::uint32_t row) { return positions[row]; });
  if (found == column.end() || positions[*found] != high) return std::nullopt;
  return columns.starts[low] + (found - column.begin());
}

std::vector<Block> plan_blocks(const Precision& precision, const Index& groups, double pass) {
  std::vector<Block> blocks;
  for (Triangle& triangle : plan_triangles(precision, groups, pass))
    blocks.emplace_back(precision, std::move(triangle));
  return blocks;
}

Block::Block(const Precision& precision, Triangle triangle) : triangle_(std::move(triangle)) {
  const Index positions = triangle_.positions(precision.size);
  const std::vector<Precision::Place>& places = precision.places;

  Index entry_of(places.size());
  for (std::size_t k = 0; k < places.size(); ++k)
    entry_of[k] = triangle_.entry_of(positions, places[k].row, places[k].column).value_or(nowhere);
  inside_.lists = listed_by(triangle_.entries(), [&](auto add) {
    for (std::uint32_t k = 0; k < places.size(); ++k) {
      if (entry_of[k] != nowhere) add(entry_of[k], k);
    }
  });
  inside_.cells = inside_.lists.places;
  for (std::uint32_t& place : inside_.lists.places) place = places[place].multiplier;

  Lists crossing = listed_by(precision.size, [&](auto add) {
    for (std::uint32_t k = 0; k < places.size(); ++k) {
      const bool has_row = positions[places[k].row] != nowhere, has_column = positions[places[k].column] != nowhere;
      if (has_row != has_column) add(has_row ? places[k].row : places[k].column, k);
    }
  });
  const auto multiplier_of = [&](std::uint32_t k) { return places[k].multiplier; };
  outside_.cells = std::move(crossing.places);
  for (std::uint32_t effect = 0; effect < precision.size; ++effect) {
    const auto first = outside_.cells.begin() + crossing.starts[effect],
               end = outside_.cells.begin() + crossing.starts[effect + 1];
    std::ranges::sort(first, end, {}, [&](std::uint32_t k) { return std::pair(multiplier_of(k), k); });
    for (auto k = first; k != end; ++k) {
      outside_.lists.places.push_back(places[*k].row == effect ? places[*k].column : places[*k].row);
      if (k + 1 != end && multiplier_of(k[1]) == multiplier_of(*k)) continue;
      outside_.lists.starts.push_back(outside_.lists.places.size());
      pulls_.places.push_back(multiplier_of(*k));
    }
    pulls_.starts.push_back(pulls_.places.size());
  }
  if (size() < precision.size) held_.resize(pulls_.places.size() * lanes);
  work_ = inside_.cells.size() + pulls_.places.size() + 4 * triangle_.entries() + 20 * size();
  for (std::size_t j = 0; j < size(); ++j) {
    const std::uint64_t height = triangle_.columns[j].size();
    work_ += height * (height - 1) / 2;
  }
  take_numbers(precision);
}

void Block::take_numbers(const Precision& precision) {
  for (Sums* sums : {&inside_, &outside_}) {
    const double sign = sums == &inside_ ? 1 : -1;
    sums->numbers.resize(sums->cells.size());
    for (std::size_t k = 0; k < sums->cells.size(); ++k) sums->numbers[k] = sign * precision.numbers[sums->cells[k]];
  }
}

void Block::hold_others(const double* effects) {
  if (held_.empty()) return;
  count_work(outside_.cells.size());
  algebra_->weighted_sums(outside_.lists, outside_.numbers.data(), effects, held_.data());
}

void Block::factorise(const double* multipliers, double* work, Factor& factor) const {
  count_work(work_);
  factor.entries.resize(std::max(factor.entries.size(), triangle_.entries() * lanes));
  factor.centre.resize(std::max(factor.centre.size(), size() * lanes));
  algebra_->weighted_sums(inside_.lists, inside_.numbers.data(), multipliers, factor.entries.data());
  if (held_.empty()) {
    algebra_->weighted_sums(pulls_, outside_.numbers.data(), multipliers, work);
  } else {
    algebra_->product_sums(pulls_, held_.data(), multipliers, work);
  }
  algebra_->factorise(triangle_, factor.entries.data(), work, factor.centre.data(), factor.pivots);
}

}  // namespace bmod::latent
