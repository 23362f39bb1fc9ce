#include "runtime/infer/sample/smc/population.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/root.hpp"
#include "runtime/infer/diagnose/pareto.hpp"

namespace bmod {
namespace {

constexpr double past_last_coordinate = 750;
constexpr std::size_t most_stretched_dimensions = 6;  // in more, few stretches are accepted

bool is_past_doubles(double coordinate) { return std::abs(coordinate) >= past_last_coordinate; }

// The largest correlation, over the columns, between two states of the particles.
double persistence(std::span<const double> before, std::span<const double> after, std::size_t width) {
  const double count = static_cast<double>(before.size()) / static_cast<double>(width);
  double largest = 0;
  for (std::size_t column = 0; column < width; ++column) {
    double x = 0, y = 0, xx = 0, yy = 0, xy = 0;
    for (std::size_t i = column; i < before.size(); i += width) {
      const double a = before[i] - before[column], b = after[i] - before[column];
      x += a;
      y += b;
      xx += a * a;
      yy += b * b;
      xy += a * b;
    }
    const double spread = std::sqrt((xx - x * x / count) * (yy - y * y / count));
    if (spread > 0) largest = std::max(largest, (xy - x * y / count) / spread);
  }
  return largest;
}

}  // namespace

Tempering::Tempering(const Part& declared, std::size_t threads)
    : part(declared),
      space(part),
      priors(part, space),
      program_(point_nodes(part, space), std::array{priors.log_density(), space.log_density()}, threads) {
  std::size_t column = space.free.size();
  for (const Unknown& unknown : part.unknowns) {
    const auto support = std::make_shared<const Support>(unknown.prior.support());
    const std::size_t member = unknown.prior.width;
    for (std::size_t i = 0; support->is_discrete() && i < unknown.node.size(); ++i, ++column) {
      sites_.push_back({column, support, column - i % member, member});
    }
  }
}

std::vector<double> Tempering::evaluate(std::span<const double> rows) {
  poll_interrupt();
  std::vector<double> logs = program_.evaluate(rows, rows.size() / width());
  for (std::size_t i = 0; i < logs.size(); i += 2) {
    logs[i + 1] -= logs[i];
    if (!std::isfinite(logs[i + 1])) logs[i] = logs[i + 1] = -infinity;
  }
  return logs;
}

Population::Population(Tempering& path, std::size_t count, std::size_t most_tries, Key seed,
                       const std::function<bool()>& must_stop)
    : path_(path), rng_(seed), width_(path.width()), dimension_(path.space.free.size()) {
  std::size_t tries = 0, drawn = 0, lost = 0;
  while (size() < count && tries < most_tries && (size() == 0 || !must_stop())) {
    std::vector<double> rows = path.priors.draw(count, rng_);
    lost += step_off_bounds(rows);
    drawn += count;
    const std::vector<double> logs = path.evaluate(rows);
    for (std::size_t row = 0; row < count && size() < count; ++row, ++tries) {
      if (logs[2 * row] == -infinity) {
        lost += std::ranges::any_of(row_of(rows, width_, row).first(dimension_), is_past_doubles) ? 1 : 0;
        continue;
      }
      std::ranges::copy(row_of(rows, width_, row), std::back_inserter(rows_));
      std::ranges::copy(row_of(logs, 2, row), std::back_inserter(logs_));
    }
  }
  lost_share_ = static_cast<double>(lost) / static_cast<double>(drawn);
  log_evidence_ = std::log(static_cast<double>(size()) / static_cast<double>(tries));
  least_variance_ = 1 / static_cast<double>(size()) - 1 / static_cast<double>(tries);
  if (size() == 0 || size() == count) return;
  std::vector<double> weights(count);
  std::fill_n(weights.begin(), size(), 1 / static_cast<double>(size()));
  resample(weights);
}

// Half of Gamma(0.001, 0.001) rounds to 0, whose coordinate is infinite. Such a draw stands for all that lies beyond
// the last double, and is put just beyond it. Were it put within, and the density could not be computed beyond, moves
// would add its mass to the rest. Gives the number of rows that are undefined even so, as a child of that 0 is.
std::size_t Population::step_off_bounds(std::span<double> rows) {
  std::size_t lost = 0;
  for (std::size_t first = 0; first < rows.size(); first += width_) {
    const std::span<double> coordinates = rows.subspan(first, dimension_);
    for (double& x : coordinates) {
      if (!std::isinf(x)) continue;
      x = std::copysign(past_last_coordinate, x);
      is_heaped_ = true;
    }
    lost += std::ranges::any_of(coordinates, [](double x) { return std::isnan(x); }) ? 1 : 0;
  }
  for (std::size_t column = 0; column < dimension_ && is_heaped_; ++column) spread_heap(rows, column);
  return lost;
}

// So far out a prior falls as an exponential does, and the heap is drawn afresh from that.
void Population::spread_heap(std::span<double> rows, std::size_t column) {
  std::vector<double> pairs;
  std::vector<double*> heaped;
  for (std::size_t first = 0; first < rows.size(); first += width_) {
    if (!is_past_doubles(rows[first + column])) continue;
    heaped.push_back(&rows[first + column]);
    for (const double stretch : {1, 2}) {
      append_row(pairs, rows.subspan(first, width_));
      pairs[pairs.size() - width_ + column] *= stretch;
    }
  }
  if (heaped.empty()) return;
  const std::vector<double> logs = path_.evaluate(pairs);
  for (std::size_t k = 0; k < heaped.size(); ++k) {
    if (const double fall = logs[4 * k] - logs[4 * k + 2]; fall > 0) *heaped[k] *= 1 + rng_.exponential() / fall;
  }
}

std::vector<double> Population::log_weights(double step) const {
  std::vector<double> logs(size());
  for (std::size_t row = 0; row < logs.size(); ++row) logs[row] = step * logs_[2 * row + 1];
  return logs;
}

void Population::temper(std::optional<double> planned) {
  constexpr double kept_share = 0.6, least_planned_share = 0.05;
  const auto count = static_cast<double>(size());
  const auto share_at = [&](double step) { return effective_size(normalised_weights(log_weights(step))) / count; };
  const auto is_harsh = [&](double step) { return !(share_at(step) >= kept_share); };
  double power = 1;
  if (planned && share_at(*planned - power_) >= least_planned_share) {
    power = *planned;
  } else if (is_harsh(1 - power_)) {
    power = std::min(power_ + first_past({1e-300, 1 - power_, 0.02}, is_harsh), 1.0);
  }
  const std::vector<double> logs = log_weights(power - power_), weights = normalised_weights(logs);
  log_evidence_ += log_mean_exp(logs);
  least_variance_ += 1 / effective_size(weights) - 1 / count;
  power_ = power;
  resample(weights);
}

void Population::resample(std::span<const double> weights) {
  std::vector<double> rows, logs;
  const double offset = rng_.uniform();
  double passed = weights[0];
  for (std::size_t k = 0, parent = 0; k < weights.size(); ++k) {
    const double level = (static_cast<double>(k) + offset) / static_cast<double>(weights.size());
    while (passed < level && parent + 1 < size()) passed += weights[++parent];
    std::ranges::copy(row_of(rows_, width_, parent), std::back_inserter(rows));
    std::ranges::copy(row_of(logs_, 2, parent), std::back_inserter(logs));
  }
  rows_ = std::move(rows);
  logs_ = std::move(logs);
}

void Population::arrive_at(std::span<const double> rows) {
  const std::vector<double> logs = path_.evaluate(rows);
  rows_.clear();
  logs_.clear();
  for (std::size_t row = 0; 2 * row < logs.size(); ++row) {
    if (logs[2 * row] == -infinity) continue;
    append_row(rows_, row_of(rows, width_, row));
    append_row(logs_, row_of(logs, 2, row));
  }
  power_ = 1;
}

void Population::thin_to(std::size_t count) {
  std::vector<double> rows, logs;
  for (std::size_t k = 0; k < count; ++k) {
    append_row(rows, row_of(rows_, width_, k * size() / count));
    append_row(logs, row_of(logs_, 2, k * size() / count));
  }
  rows_ = std::move(rows);
  logs_ = std::move(logs);
}

// Each half is moved with what is learnt from the other, since a proposal fitted to a particle itself would bias it.
std::size_t Population::move(const std::function<bool()>& must_stop, std::size_t planned) {
  const std::size_t half = size() / 2, rest = size() - half, most_sweeps = planned > 0 ? planned : 30 + 10 * dimension_;
  const double forgotten = 0.1 + 2 / std::sqrt(static_cast<double>(size()));
  const std::vector<double> before = rows_, logs_before = logs_;
  std::optional<Ellipse> first_shape, second_shape;
  double checked = 1;
  for (std::size_t sweep = 0; sweep < most_sweeps && !must_stop(); ++sweep) {
    if (dimension_ > 0) {
      if (sweep % 4 == 0) second_shape = shape_of(half, rest);
      if (second_shape) step_around(*second_shape, 0, half);
      step_by_differences(0, half, half, rest);
      if (sweep % 4 == 0) first_shape = shape_of(0, half);
      if (first_shape) step_around(*first_shape, half, rest);
      step_by_differences(half, rest, 0, half);
      if (dimension_ <= most_stretched_dimensions) {
        step_by_stretching(0, half, half, rest);
        step_by_stretching(half, rest, 0, half);
      }
    }
    for (const Tempering::Site& site : path_.sites()) step_discrete(site);
    if (planned > 0) continue;
    const double left = std::max(persistence(before, rows_, width_), persistence(logs_before, logs_, 2));
    if (sweep >= 2 && left < forgotten) return sweep + 1;
    if (sweep % 10 == 9 && std::exchange(checked, left) - left < 0.02) return sweep + 1;
  }
  return most_sweeps;
}

}  // namespace bmod
