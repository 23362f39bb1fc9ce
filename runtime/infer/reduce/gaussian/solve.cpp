// Weighted least squares on the graph. Columns that share no row go together, a round at a time.
// What is left goes by a dense Cholesky factor.
#include <algorithm>
#include <array>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/special.hpp"
#include "runtime/infer/reduce/gaussian/system.hpp"

namespace bmod::conjugate {
namespace {

constexpr double most_entries = 5e7;
constexpr std::size_t most_grams = 8;
constexpr double least_rank_share = 1e-11;  // of a column's length, once the others are taken out of it
constexpr double cost_of_entry = 12;        // operations for each entry in a round
constexpr double most_known_cost = 4e9;     // for algebra on numbers, which is done only once

class Solver {
 public:
  Solver(const System& system, double most_cost, const Substitution* typical)
      : system_(system),
        rows_(system.rows),
        is_left_(system.size, true),
        is_known_(rows_.matrix.values.known() && rows_.weights.known()),
        checks_rank_(typical != nullptr),
        typical_(typical ? *typical : Substitution()),
        budget_(is_known_ ? most_known_cost : most_cost) {
    if (!rows_.weights.known()) typical_.set(rows_.weights, system.typical_weights);
    if (checks_rank_)
      lengths_ = typical_(scatter_add(rows_.weights_of(rows_.matrix.row_index()) * square(rows_.matrix.values),
                                      rows_.matrix.columns, system.size));
  }

  std::variant<Solution, Failure> solve(const Expr& noise) {
    for (Index pivots; !(pivots = choose_pivots(rows_.matrix.starts, rows_.matrix.columns, is_left_)).empty();) {
      poll_interrupt();
      if (const std::optional<Failure> failure = eliminate(pivots)) return *failure;
    }
    if (const std::optional<Failure> failure = solve_dense(noise)) return *failure;
    const auto size = static_cast<double>(system_.size);
    const Expr squares = squares_ ? squares_ : sum(gather(rows_.weights, rows_.classes) * square(rows_.offsets));
    const Expr log_marginal = system_.log_constant + size * (special::log_sqrt_two_pi + log(system_.scale)) +
                              log_volume_ - squares / 2 / square(system_.scale);
    const Expr values = substitute_back(noise);
    if (!system_.basis) return Solution{values, log_marginal};
    return Solution{matmul(system_.basis->matrix, values, {.rows = system_.size, .inner = system_.size, .columns = 1}),
                    log_marginal + system_.basis->log_determinant};
  }

 private:
  bool affords(double cost) { return (budget_ -= cost) >= 0; }

  bool pins_down(const Expr& squared_pivots, const Index& columns) const {
    return !checks_rank_ ||
           less(least_rank_share * least_rank_share * gather(lengths_, columns), typical_(squared_pivots)).is_all(1);
  }

  std::optional<Failure> eliminate(const Index& pivots) {
    const Split split = split_off(rows_.matrix, pivots, system_.size);
    const auto room = static_cast<std::size_t>(std::min(budget_ / cost_of_entry, most_entries));
    std::optional<Round> round = regress(rows_, split, pivots, room);
    if (!round) return Failure::too_costly;
    if (!pins_down(round->precisions, pivots)) return Failure::improper;
    std::optional<Rows> rest = remainder(rows_, split, *round, room);
    if (!rest || !affords(cost_of_entry * static_cast<double>(rest->matrix.entries() + split.rows.size())))
      return Failure::too_costly;
    rows_ = std::move(*rest);
    log_volume_ = log_volume_ - sum(log(round->precisions)) / 2;
    for (const std::uint32_t pivot : pivots) is_left_[pivot] = false;
    rounds_.push_back(std::move(*round));
    return std::nullopt;
  }

  // The rows that still hold an unknown, over the columns that are left.
  Expr dense_matrix(Index& rows) const {
    const std::size_t m = dense_columns_.size();
    Index place(system_.size), cells;
    for (std::uint32_t j = 0; j < m; ++j) place[dense_columns_[j]] = j;
    for (std::uint32_t row = 0; row < rows_.matrix.rows(); ++row) {
      for (const std::uint32_t column : rows_.matrix.row(row)) cells.push_back(rows.size() * m + place[column]);
      if (!rows_.matrix.row(row).empty()) rows.push_back(row);
    }
    return scatter_add(rows_.matrix.values, std::move(cells), rows.size() * m);
  }

  bool has_few_known_grams() const { return rows_.matrix.values.known() && rows_.weights.size() <= most_grams; }

  // Then all the work on the rows can be done once for each of their values, whatever the scales.
  bool has_discrete_rows() const {
    const auto is_whole = [](const Expr& unknown) { return unknown.range().whole; };
    return !rows_.matrix.values.known() && !rows_.weights.known() && rows_.weights.size() <= most_grams &&
           std::ranges::all_of(unknowns_in(std::array{rows_.matrix.values, rows_.offsets}), is_whole);
  }

  // AᵀWB, for a row of each of A and B for each of `rows`. With few scales, each has its own AᵀB.
  Expr weighted_product(const Expr& left, const Expr& right, const Index& rows, const Expr& weights,
                        bool by_scale) const {
    const std::size_t m = left.size() / rows.size(), k = right.size() / rows.size();
    const auto product = [&](const Expr& a, const Expr& b) {
      return matmul(a, b, {.rows = m, .inner = a.size() / m, .columns = k, .transpose_left = true});
    };
    if (!by_scale) return product(left, right * repeat_each(rows_.weights_of(rows), k));
    std::vector<Index> members(weights.size());
    for (std::uint32_t i = 0; i < rows.size(); ++i) members[rows_.classes[rows[i]]].push_back(i);
    Expr total = 0.0;
    for (std::size_t c = 0; c < members.size(); ++c) {
      if (!members[c].empty())
        total = total + element(weights, c) * product(take_rows(left, members[c], m), take_rows(right, members[c], k));
    }
    return broadcast(total, m * k);
  }

  static Expr least_squares(const Expr& lower, const Expr& pull) {
    return -trisolve(lower, trisolve(lower, pull, pull.size()), pull.size(), true);
  }

  void move_by(const Expr& centre, const Expr& design, const Index& rows) {
    const Expr change = matmul(design, centre, {.rows = rows.size(), .inner = centre.size(), .columns = 1});
    rows_.offsets = rows_.offsets + scatter_add(change, rows, rows_.matrix.rows());
  }

  // The best fit, from sums of products alone. They are taken about the fit at typical scales, so that they cancel
  // little.
  Expr centre_by_sums(const Expr& design, const Index& rows, const Expr& lower) {
    const auto pull = [&](const Expr& weights) {
      return weighted_product(design, gather(rows_.offsets, rows), rows, weights, true);
    };
    const Expr& typical = system_.typical_weights;
    const Expr near = least_squares(
        cholesky(weighted_product(design, design, rows, typical, true), dense_columns_.size()), pull(typical));
    move_by(near, design, rows);
    const Expr rest = least_squares(lower, pull(rows_.weights));
    squares_ = sum(rows_.weights * scatter_add(square(rows_.offsets), rows_.classes, rows_.weights.size())) +
               sum(rest * pull(rows_.weights));
    return near + rest;
  }

  std::optional<Failure> solve_dense(const Expr& noise) {
    for (std::uint32_t column = 0; column < system_.size; ++column) {
      if (is_left_[column]) dense_columns_.push_back(column);
    }
    const std::size_t m = dense_columns_.size();
    if (m == 0) return std::nullopt;
    const std::size_t passes = has_few_known_grams() ? rows_.weights.size() : rows_.matrix.rows();
    const auto cells = static_cast<double>(m * m), height = static_cast<double>(rows_.matrix.rows());
    if (cells * height > most_known_cost || !affords(cells * static_cast<double>(passes + m)))
      return Failure::too_costly;
    Index rows;
    Expr design = dense_matrix(rows);
    const std::size_t n = rows.size();
    const Expr weights = rows_.weights_of(rows);

    // Columns that are orthonormal at typical scales keep the normal equations well conditioned near them.
    std::optional<Basis> basis;
    if (checks_rank_ || system_.rows.matrix.values.known())
      basis = whitening(typical_(design) * repeat_each(sqrt(typical_(weights)), m), m, 0);
    if (checks_rank_ && !(basis && pins_down(1 / square(diagonal(basis->matrix, m)), dense_columns_)))
      return Failure::improper;
    if (!system_.rows.matrix.values.known()) basis.reset();
    if (basis) design = matmul(design, basis->matrix, {.rows = n, .inner = m, .columns = m});

    const bool by_sums = has_discrete_rows();
    const Expr lower =
        cholesky(weighted_product(design, design, rows, rows_.weights, by_sums || has_few_known_grams()), m);
    const Expr centre =
        by_sums
            ? centre_by_sums(design, rows, lower)
            : least_squares(lower, weighted_product(design, gather(rows_.offsets, rows), rows, rows_.weights, false));
    if (!by_sums) move_by(centre, design, rows);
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
  Rows rows_;
  std::vector<bool> is_left_;
  bool is_known_, checks_rank_;
  Substitution typical_;
  double budget_;
  Expr lengths_;  // of the columns, squared, at typical values
  Expr log_volume_ = 0.0;
  Expr squares_;  // weighted, of what the best fit leaves, unless the rows' offsets hold that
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
