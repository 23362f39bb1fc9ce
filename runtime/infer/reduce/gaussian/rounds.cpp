#include "runtime/infer/reduce/gaussian/rounds.hpp"

#include <algorithm>
#include <array>

#include "lang/graph/math.hpp"

namespace bmod::conjugate {
namespace {

constexpr std::uint32_t absent = ~std::uint32_t{0};

// Gram-Schmidt: each row less its share of the pivot's regression.
std::optional<Rows> residual_rows(const Rows& rows, const Split& split, const Round& round, std::size_t room) {
  const std::size_t count = rows.matrix.rows();
  Index place(count, absent);
  for (std::uint32_t h = 0; h < split.rows.size(); ++h) place[split.rows[h]] = h;
  const Sparse stacked = stack(std::array{&split.others, &round.slopes});
  auto matrix = mix_rows(stacked, count, concat({1.0, -split.leads}), room, [&](std::size_t row, Mixture& mixture) {
    mixture.push_back({row, 0});
    if (place[row] != absent) mixture.push_back({count + split.groups[place[row]], place[row] + std::size_t{1}});
  });
  if (!matrix) return std::nullopt;
  const Expr explained = scatter_add(split.leads * gather(round.offsets, split.groups), split.rows, count);
  return Rows{std::move(*matrix), rows.offsets - explained, rows.weights, rows.classes};
}

// A pivot with two rows, its prior and its group's mean, leaves their difference. Only the weight of that row depends
// on the scales, so known coefficients stay known. A pivot with one row leaves nothing.
std::optional<Rows> difference_rows(const Rows& rows, const Split& split, const Round& round, std::size_t room) {
  Index untouched, groups;
  std::ranges::set_difference(consecutive(rows.matrix.rows()), split.rows, std::back_inserter(untouched));
  std::array<Index, 2> pair_rows, pair_leads;
  for (std::uint32_t g = 0; g < split.members.size(); ++g) {
    if (split.members[g].size() < 2) continue;
    groups.push_back(g);
    for (const std::size_t side : {0, 1}) {
      pair_rows[side].push_back(split.members[g][side].row);
      pair_leads[side].push_back(split.members[g][side].weight);
    }
  }
  const std::size_t pairs = groups.size();
  const Expr first = gather(split.leads, pair_leads[1]), second = -gather(split.leads, pair_leads[0]);
  auto matrix = mix_rows(split.others, pairs + untouched.size(), concat({first, second, 1.0}), room,
                         [&](std::size_t i, Mixture& mixture) {
                           if (i >= pairs) return mixture.push_back({untouched[i - pairs], 2 * pairs});
                           mixture = {{pair_rows[0][i], i}, {pair_rows[1][i], pairs + i}};
                         });
  if (!matrix) return std::nullopt;

  const Expr differences = first * gather(rows.offsets, pair_rows[0]) + second * gather(rows.offsets, pair_rows[1]);
  const Expr weights = rows.weights_of(pair_rows[0]) * rows.weights_of(pair_rows[1]) / gather(round.precisions, groups);
  Index classes = consecutive(pairs);
  for (const std::uint32_t row : untouched) classes.push_back(pairs + rows.classes[row]);
  return Rows{std::move(*matrix), concat({differences, gather(rows.offsets, untouched)}),
              concat({weights, rows.weights}), std::move(classes)};
}

}  // namespace

Expr Rows::weights_of(Index rows) const {
  for (std::uint32_t& row : rows) row = classes[row];
  return gather(weights, std::move(rows));
}

Split split_off(const Sparse& matrix, const Index& pivots, std::size_t width) {
  Index group_of(width, absent), lead_entries, other_entries;
  for (std::uint32_t g = 0; g < pivots.size(); ++g) group_of[pivots[g]] = g;
  Split split{.members = std::vector<Mixture>(pivots.size())};
  for (std::uint32_t row = 0; row < matrix.rows(); ++row) {
    for (std::uint32_t k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) {
      const std::uint32_t group = group_of[matrix.columns[k]];
      if (group == absent) {
        other_entries.push_back(k);
        split.others.columns.push_back(matrix.columns[k]);
        continue;
      }
      split.members[group].push_back({row, split.rows.size()});
      split.rows.push_back(row);
      split.groups.push_back(group);
      lead_entries.push_back(k);
    }
    split.others.starts.push_back(other_entries.size());
  }
  split.leads = gather(matrix.values, std::move(lead_entries));
  split.others.values = gather(matrix.values, std::move(other_entries));
  return split;
}

std::optional<Round> regress(const Rows& rows, const Split& split, const Index& pivots, std::size_t room) {
  const std::size_t count = pivots.size();
  const Expr weighted = rows.weights_of(split.rows) * split.leads;
  const Expr precisions = scatter_add(weighted * split.leads, split.groups, count);
  const Expr shares = weighted * gather(1 / precisions, split.groups);
  auto slopes =
      mix_rows(split.others, count, shares, room, [&](std::size_t g, Mixture& mixture) { mixture = split.members[g]; });
  if (!slopes) return std::nullopt;
  return Round{pivots, std::move(*slopes), scatter_add(shares * gather(rows.offsets, split.rows), split.groups, count),
               precisions};
}

std::optional<Rows> remainder(const Rows& rows, const Split& split, const Round& round, std::size_t room) {
  const bool is_paired = std::ranges::all_of(split.members, [](const Mixture& members) { return members.size() <= 2; });
  return is_paired ? difference_rows(rows, split, round, room) : residual_rows(rows, split, round, room);
}

}  // namespace bmod::conjugate
