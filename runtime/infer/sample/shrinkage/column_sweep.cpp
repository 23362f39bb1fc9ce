#include "runtime/infer/sample/shrinkage/column_sweep.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "lang/base/run.hpp"
#include "runtime/infer/ellipse.hpp"

namespace bmod::shrinkage {

ColumnSweep::ColumnSweep(const Regression& regression)
    : regression_(regression),
      candidates_(regression.state(), std::array{regression.means, regression.variances, regression.log_priors}),
      width_((regression.rows + lanes - 1) / lanes * lanes),
      precision_(regression.rows * width_),
      pull_(regression.rows),
      turned_(width_) {}

const double* ColumnSweep::load(const double* cell) {
  for (std::size_t i = 0; i < regression_.rows; ++i) {
    for (std::size_t j = 0; j < regression_.rows; ++j, cell += lanes) precision_[i * width_ + j] = *cell;
  }
  for (double& x : pull_) x = *std::exchange(cell, cell + lanes);
  return cell;
}

// A continuous element chooses among evenly spaced values, with its own at a random place among them. Each of those
// would have been as likely to propose the same set.
void ColumnSweep::propose(const Local& local, std::span<const double> state, std::size_t first, Rng& rng) {
  double* input = candidates_.input();
  for (std::size_t i = 0; i < state.size(); ++i) std::fill_n(input + i * lanes, lanes, state[i]);
  currents_.clear();
  for (std::size_t i = first; i < first + local.columns.size(); ++i) {
    if (!local.values.empty()) {
      currents_.push_back(std::ranges::find(local.values, state[i]) - local.values.begin());
      std::ranges::copy(local.values, input + i * lanes);
      continue;
    }
    const double own = currents_.emplace_back(rng.below(lanes)), spacing = 0.2 + 1.4 * rng.uniform();
    for (std::size_t lane = 0; lane < lanes; ++lane) input[i * lanes + lane] += (lane - own) * spacing;
  }
  candidates_.run();
}

std::size_t ColumnSweep::choose(std::size_t column, std::size_t current, std::size_t count, Rng& rng) {
  const std::size_t m = regression_.rows, stride = regression_.columns * lanes;
  const double *means = candidates_.output() + column * lanes, *variances = means + stride,
               *priors = variances + stride;
  const std::span<const double> x = row_of(regression_.design, m, column);
  algebra_.weigh_rows(m, width_, x.data(), precision_.data(), turned_.data());
  const double weight = dot(x, turned_), slope = dot(x, pull_);

  std::array<double, lanes> logs{}, chances{};
  for (std::size_t k = 0; k < count; ++k) {
    const double shift = means[k] - means[current], growth = variances[k] - variances[current];
    const double left = slope - shift * weight, widening = 1 + growth * weight;
    logs[k] = priors[k] - priors[current] + shift * (slope + left) / 2 +
              (growth * left * left / widening - std::log(widening)) / 2;
    if (!std::isfinite(logs[k])) logs[k] = -infinity;
  }
  logs[current] = 0;
  const double top = *std::max_element(logs.begin(), logs.begin() + count);
  double total = 0;
  for (std::size_t k = 0; k < count; ++k) chances[k] = total += std::exp(logs[k] - top);
  const std::size_t chosen =
      std::lower_bound(chances.begin(), chances.begin() + count - 1, total * rng.uniform()) - chances.begin();
  if (chosen == current) return current;

  gain_ += logs[chosen];
  const double shift = means[chosen] - means[current], growth = variances[chosen] - variances[current];
  const double share = growth / (1 + growth * weight);
  add_scaled(pull_, -shift - share * (slope - shift * weight), turned_);
  algebra_.add_outer(m, width_, -share, turned_.data(), precision_.data());
  return chosen;
}

double ColumnSweep::run(std::span<double> state, Rng& rng) {
  gain_ = 0;
  for (std::size_t first = regression_.shared.size(); const Local& local : regression_.locals) {
    propose(local, state, first, rng);
    for (std::size_t i = 0; i < local.columns.size(); ++i, ++first) {
      const std::size_t lane =
          choose(local.columns[i], currents_[i], local.values.empty() ? lanes : local.values.size(), rng);
      state[first] = candidates_.input()[first * lanes + lane];
    }
    count_work(local.columns.size() * (200 + precision_.size() / 4));
  }
  return gain_;
}

}  // namespace bmod::shrinkage
