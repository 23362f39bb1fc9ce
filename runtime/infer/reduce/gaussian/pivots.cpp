// The order of elimination: a multiple minimum-degree rule (Liu, 1985). It takes all the groups of a hierarchy in one
// round, and every other state of a chain.
#include <algorithm>

#include "runtime/infer/reduce/gaussian/rounds.hpp"

namespace bmod::conjugate {

Index choose_pivots(const Index& starts, const Index& columns, const std::vector<bool>& is_left) {
  // The entries in a column's rows bound the fill that it can cause.
  std::vector<Index> rows_of(is_left.size());
  std::vector<std::size_t> reach(is_left.size());
  for (std::uint32_t row = 0; row + 1 < starts.size(); ++row) {
    for (std::uint32_t k = starts[row]; k < starts[row + 1]; ++k) {
      rows_of[columns[k]].push_back(row);
      reach[columns[k]] += starts[row + 1] - starts[row] - 1;
    }
  }
  Index candidates, pivots;
  for (std::uint32_t column = 0; column < is_left.size(); ++column) {
    if (is_left[column]) candidates.push_back(column);
  }
  std::ranges::stable_sort(candidates, {}, [&](std::uint32_t column) { return reach[column]; });

  std::vector<bool> is_taken(starts.size());
  for (const std::uint32_t column : candidates) {
    if (std::ranges::any_of(rows_of[column], [&](std::uint32_t row) { return is_taken[row]; })) continue;
    for (const std::uint32_t row : rows_of[column]) is_taken[row] = true;
    pivots.push_back(column);
  }
  const bool pays =
      pivots.size() == candidates.size() || pivots.size() >= std::max<std::size_t>(2, candidates.size() / 5);
  std::ranges::sort(pivots);
  return pays ? pivots : Index();
}

}  // namespace bmod::conjugate
