// Weighted least squares on the graph. Columns that share no row go together by Gram-Schmidt, which works on the
// rows and so does not cancel as a group's scale nears 0. What is left goes by a dense Cholesky factor.
#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/interrupt.hpp"
#include "runtime/exact/gaussian/system.hpp"
#include "stdlib/conjugate/rule.hpp"

namespace bmod::conjugate {
namespace {

constexpr std::uint32_t absent = ~std::uint32_t{0};
constexpr double least_rank_share = 1e-11;  // of a column's length, once the others are taken out of it
constexpr double cost_of_entry = 12;        // operations for each entry in a round
constexpr double most_known_cost = 4e9;     // for algebra on numbers, which is done only once

// pivots = −(slopes · x + offsets) + noise / sqrt(precisions), where x holds only columns that go later.
struct Round {
  Index pivots;
  Sparse slopes;
  Expr offsets, precisions;
};

// The rows that hold a pivot, and the matrix without the pivots.
struct Split {
  Index rows, groups;  // for each such row: its number, and which pivot it holds
  Expr leads;          // the pivot's coefficient there
  Sparse others;
};

Split split_off(const Sparse& matrix, const Index& pivots, std::size_t width) {
  Index group_of(width, absent), lead_entries, other_entries;
  for (std::uint32_t g = 0; g < pivots.size(); ++g) group_of[pivots[g]] = g;
  Split split;
  for (std::uint32_t row = 0; row < matrix.rows(); ++row) {
    for (std::uint32_t k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) {
      const std::uint32_t group = group_of[matrix.columns[k]];
      (group == absent ? other_entries : lead_entries).push_back(k);
      (group == absent ? split.others.columns : split.groups).push_back(group == absent ? matrix.columns[k] : group);
      if (group != absent) split.rows.push_back(row);
    }
    split.others.starts.push_back(other_entries.size());
  }
  split.leads = gather(matrix.values, std::move(lead_entries));
  split.others.values = gather(matrix.values, std::move(other_entries));
  return split;
}

class Solver {
 public:
  Solver(const System& system, double most_cost, const Substitution* typical)
      : system_(system),
        matrix_(system.matrix),
        offsets_(system.offsets),
        is_left_(system.size, true),
        is_known_(matrix_.values.known() && system.weights.known()),
        checks_rank_(typical != nullptr),
        typical_(typical ? *typical : Substitution()),
        budget_(is_known_ ? most_known_cost : most_cost) {
    if (!system.weights.known()) typical_.set(system.weights, system.typical_weights);
    if (checks_rank_)
      lengths_ =
          typical_(scatter_add(weights_of(matrix_.row_index()) * square(matrix_.values), matrix_.columns, system.size));
  }

  std::variant<Solution, Failure> solve(const Expr& noise) {
    for (Index pivots; !(pivots = choose_pivots(matrix_.starts, matrix_.columns, is_left_)).empty();) {
      poll_interrupt();
      if (const std::optional<Failure> failure = eliminate(pivots)) return *failure;
    }
    if (const std::optional<Failure> failure = solve_dense(noise)) return *failure;
    const auto size = static_cast<double>(system_.size);
    const Expr squares = sum(gather(system_.weights, system_.classes) * square(offsets_));
    const Expr log_marginal = system_.log_constant + size * (log_root_two_pi + log(system_.scale)) + log_volume_ -
                              squares / 2 / square(system_.scale);
    const Expr values = substitute_back(noise);
    if (!system_.basis) return Solution{values, log_marginal};
    return Solution{matmul(system_.basis->matrix, values, {.rows = system_.size, .inner = system_.size, .columns = 1}),
                    log_marginal + system_.basis->log_determinant};
  }

 private:
  Expr weights_of(Index rows) const {
    for (std::uint32_t& row : rows) row = system_.classes[row];
    return gather(system_.weights, std::move(rows));
  }

  bool affords(double cost) { return (budget_ -= cost) >= 0; }

  bool pins_down(const Expr& squared_pivots, const Index& columns) const {
    return !checks_rank_ ||
           less(least_rank_share * least_rank_share * gather(lengths_, columns), typical_(squared_pivots)).is_all(1);
  }

  std::optional<Failure> eliminate(const Index& pivots) {
    const Split split = split_off(matrix_, pivots, system_.size);
    const std::size_t count = pivots.size(), rows = matrix_.rows();
    const Expr weighted = weights_of(split.rows) * split.leads;
    Round round{.pivots = pivots, .precisions = scatter_add(weighted * split.leads, split.groups, count)};
    if (!pins_down(round.precisions, pivots)) return Failure::improper;
    const Expr shares = weighted * gather(1 / round.precisions, split.groups);

    std::vector<Mixture> members(count);
    Index place(rows, absent);
    for (std::uint32_t h = 0; h < split.rows.size(); ++h) {
      members[split.groups[h]].push_back({split.rows[h], h});
      place[split.rows[h]] = h;
    }
    const auto room = static_cast<std::size_t>(std::min(budget_ / cost_of_entry, 5e7));
    auto slopes =
        mix_rows(split.others, count, shares, room, [&](std::size_t g, Mixture& mixture) { mixture = members[g]; });
    if (!slopes) return Failure::too_costly;
    round.slopes = std::move(*slopes);
    round.offsets = scatter_add(shares * gather(offsets_, split.rows), split.groups, count);

    const Sparse stacked = stack(std::array<const Sparse*, 2>{&split.others, &round.slopes});
    auto rest = mix_rows(stacked, rows, concat({1.0, -split.leads}), room, [&](std::size_t row, Mixture& mixture) {
      mixture.push_back({row, 0});
      if (place[row] != absent) mixture.push_back({rows + split.groups[place[row]], place[row] + std::size_t{1}});
    });
    if (!rest || !affords(cost_of_entry * static_cast<double>(rest->entries() + split.rows.size())))
      return Failure::too_costly;
    matrix_ = std::move(*rest);
    offsets_ = offsets_ - scatter_add(split.leads * gather(round.offsets, split.groups), split.rows, rows);
    log_volume_ = log_volume_ - sum(log(round.precisions)) / 2;
    for (const std::uint32_t pivot : pivots) is_left_[pivot] = false;
    rounds_.push_back(std::move(round));
    return std::nullopt;
  }

  // The rows that still hold an unknown, over the columns that are left.
  Expr dense_matrix(Index& rows) const {
    const std::size_t m = dense_columns_.size();
    Index place(system_.size), cells;
    for (std::uint32_t j = 0; j < m; ++j) place[dense_columns_[j]] = j;
    for (std::uint32_t row = 0; row < matrix_.rows(); ++row) {
      for (const std::uint32_t column : matrix_.row(row)) cells.push_back(rows.size() * m + place[column]);
      if (!matrix_.row(row).empty()) rows.push_back(row);
    }
    return scatter_add(matrix_.values, std::move(cells), rows.size() * m);
  }

  std::optional<Failure> solve_dense(const Expr& noise) {
    for (std::uint32_t column = 0; column < system_.size; ++column) {
      if (is_left_[column]) dense_columns_.push_back(column);
    }
    const std::size_t m = dense_columns_.size();
    if (m == 0) return std::nullopt;
    if (!affords(static_cast<double>(m * m) * static_cast<double>(matrix_.rows() + m))) return Failure::too_costly;
    Index rows;
    Expr design = dense_matrix(rows);
    const std::size_t n = rows.size();
    const Expr weights = weights_of(rows), spread_weights = repeat_each(weights, m);

    // Columns that are orthonormal at typical scales keep the normal equations well conditioned near them.
    std::optional<Basis> basis;
    if (checks_rank_ || system_.matrix.values.known())
      basis = whitening(typical_(design) * sqrt(typical_(spread_weights)), m, 0);
    if (checks_rank_ && !(basis && pins_down(1 / square(diagonal(basis->matrix, m)), dense_columns_)))
      return Failure::improper;
    if (!system_.matrix.values.known()) basis.reset();
    if (basis) design = matmul(design, basis->matrix, {.rows = n, .inner = m, .columns = m});

    const Expr lower = cholesky(
        matmul(design, design * spread_weights, {.rows = m, .inner = n, .columns = m, .transpose_left = true}), m);
    const Expr pull =
        matmul(design, weights * gather(offsets_, rows), {.rows = m, .inner = n, .columns = 1, .transpose_left = true});
    const Expr centre = -trisolve(lower, trisolve(lower, pull, m), m, true);
    offsets_ =
        offsets_ + scatter_add(matmul(design, centre, {.rows = n, .inner = m, .columns = 1}), rows, matrix_.rows());
    log_volume_ = log_volume_ - sum(log(diagonal(lower, m))) + (basis ? basis->log_determinant : 0);
    dense_values_ = centre + system_.scale * trisolve(lower, gather(noise, dense_columns_), m, true);
    if (basis) dense_values_ = matmul(basis->matrix, dense_values_, {.rows = m, .inner = m, .columns = 1});
    return std::nullopt;
  }

  Expr substitute_back(const Expr& noise) {
    std::vector<Expr> solved{dense_values_};
    Index place(system_.size);
    std::uint32_t next = 0;
    for (const std::uint32_t column : dense_columns_) place[column] = next++;
    for (auto round = rounds_.rbegin(); round != rounds_.rend(); ++round) {
      for (std::uint32_t& column : round->slopes.columns) column = place[column];
      const Expr centre = -(round->slopes * concat(solved) + round->offsets);
      solved.push_back(centre + system_.scale / sqrt(round->precisions) * gather(noise, round->pivots));
      for (const std::uint32_t pivot : round->pivots) place[pivot] = next++;
    }
    return gather(concat(std::move(solved)), std::move(place));
  }

  const System& system_;
  Sparse matrix_;
  Expr offsets_;
  std::vector<bool> is_left_;
  bool is_known_, checks_rank_;
  Substitution typical_;
  double budget_;
  Expr lengths_;  // of the columns, squared, at typical values
  Expr log_volume_ = 0.0;
  std::vector<Round> rounds_;
  Index dense_columns_;
  Expr dense_values_ = Expr(std::vector<double>());
};

}  // namespace

std::variant<Solution, Failure> solve(const System& system, const Expr& noise, double most_cost,
                                      const Substitution* typical) {
  return Solver(system, most_cost, typical).solve(noise);
}

}  // namespace bmod::conjugate
