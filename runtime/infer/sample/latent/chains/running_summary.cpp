#include "runtime/infer/sample/latent/chains/running_summary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/graph/special.hpp"

namespace bmod::latent {
namespace {

// Bins are even in t / (bend + |t|), so they reach any value, and are about a tenth of an sd wide in the middle.
constexpr float bend_of_bins = 3;

double over_lanes(const std::array<float, lanes>& sums) { return std::accumulate(sums.begin(), sums.end(), 0.0); }

}  // namespace

void RunningSummary::add(const double* cells) {
  if (length_ > 0) return accumulate(cells);
  waiting_.insert(waiting_.end(), cells, cells + sums_.size() * lanes);
  if (waiting_.size() == pilot * sums_.size() * lanes) start();
}

void RunningSummary::start() {
  const std::size_t stride = sums_.size() * lanes;
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    const auto value = [&](std::size_t k) { return waiting_[k / lanes * stride + i * lanes + k % lanes]; };
    double centre = 0, variance = 0;
    for (std::size_t k = 0; k < pilot * lanes; ++k) centre += value(k) / (pilot * lanes);
    for (std::size_t k = 0; k < pilot * lanes; ++k) variance += std::pow(value(k) - centre, 2) / (pilot * lanes);
    sums_[i].centre = centre;
    sums_[i].per_sd = 1 / std::sqrt(variance);
  }
  for (std::size_t k = 0; k < pilot; ++k) accumulate(&waiting_[k * stride]);
  waiting_ = std::vector<double>();
}

void RunningSummary::accumulate(const double* cells) {
  const std::size_t half = length_++ < halfway_ ? 0 : 1;
  for (Sums& sums : sums_) {
    Lanes values, places, firsts = sums.firsts[half], seconds = sums.seconds[half];
    for (std::size_t lane = 0; lane < lanes; ++lane)
      values[lane] = static_cast<float>((cells[lane] - sums.centre) * sums.per_sd);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const float t = values[lane], squared = t * t, with_last = t * sums.last[lane];
      firsts[lane] += t;
      seconds[lane] += squared;
      sums.thirds[lane] += squared * t;
      sums.fourths[lane] += squared * squared;
      sums.lag_one[lane] += with_last;
      sums.lag_two[lane] += t * sums.before[lane];
      sums.squares_lag[lane] += with_last * with_last;
      places[lane] = 0.5F * bins * (1 + t / (bend_of_bins + std::abs(t)));
    }
    sums.firsts[half] = firsts;
    sums.seconds[half] = seconds;
    sums.before = std::exchange(sums.last, values);
    for (const float place : places) ++sums.counts[place < bins ? static_cast<int>(place) : 0];
    cells += lanes;
  }
}

RunningSummary::Moments RunningSummary::moments(const Sums& sums) const {
  const auto count = static_cast<double>(length_ * lanes);
  const double mean = (over_lanes(sums.firsts[0]) + over_lanes(sums.firsts[1])) / count;
  const double second = (over_lanes(sums.seconds[0]) + over_lanes(sums.seconds[1])) / count;
  const double third = over_lanes(sums.thirds) / count, fourth = over_lanes(sums.fourths) / count;
  const double variance = second - mean * mean;
  const double central = fourth - mean * (4 * third - mean * (6 * second - 3 * mean * mean));
  return {mean, variance, fourth - second * second, central / (variance * variance)};
}

// The halves may differ in length, so their means are weighed as in an analysis of variance.
double RunningSummary::r_hat(const std::array<Lanes, 2>& totals, double variance) const {
  const auto count = static_cast<double>(length_ * lanes);
  const double mean = (over_lanes(totals[0]) + over_lanes(totals[1])) / count;
  double between = 0;
  for (std::size_t half = 0; half < 2; ++half) {
    const auto length = static_cast<double>(half == 0 ? halfway_ : length_ - halfway_);
    for (const float total : totals[half]) between += std::pow(total - length * mean, 2) / length;
  }
  const double within = (count * variance - between) / (count - 2 * lanes);
  return std::sqrt(1 + (between / (2 * lanes - 1) / within - 1) / (count / (2 * lanes)));
}

RunningSummary::Mixing RunningSummary::mixing(std::size_t i, double persistence) const {
  const Sums& sums = sums_[i];
  const Moments found = moments(sums);
  const auto count = static_cast<double>(length_ * lanes);
  const auto correlation = [&](const Lanes& products, double lag, double mean, double variance) {
    return (over_lanes(products) / (count - lag * lanes) - mean * mean) / variance;
  };
  const double one = correlation(sums.lag_one, 1, found.mean, found.variance);
  const double two = correlation(sums.lag_two, 2, found.mean, found.variance);
  const double of_squares = std::clamp(
      correlation(sums.squares_lag, 1, found.variance + found.mean * found.mean, found.variance_of_squares), 0.0, 0.99);
  const double decay = std::min(std::max({persistence, one, one > 0.1 ? two / one : 0}), 0.95);
  const double time = std::max(1 + 2 * one + 2 * std::max(two, 0.0) / (1 - decay), 0.5);
  const Mixing mixing{count / time,
                      std::max(r_hat(sums.firsts, found.variance), r_hat(sums.seconds, found.variance_of_squares)),
                      count / (1 + 2 * of_squares / (1 - std::max(decay, of_squares)))};
  const bool is_measured = length_ > halfway_ && std::isfinite(mixing.ess + mixing.r_hat + mixing.tail_ess);
  return is_measured ? mixing : Mixing{0, infinity, 0};
}

// Within a bin the distribution is taken to be part of a Normal one.
std::pair<double, double> RunningSummary::quantile(const Sums& sums, double level) const {
  const auto count = static_cast<double>(length_ * lanes);
  std::size_t bin = 0;
  double below = 0;
  while (bin + 1 < bins && below + sums.counts[bin] < level * count) below += sums.counts[bin++];
  if (bin == 0 || bin + 1 == bins || below == 0 || below + sums.counts[bin] == count) return {0, infinity};
  const auto edge = [](std::size_t k) {
    const double u = 2 * static_cast<double>(k) / bins - 1;
    return bend_of_bins * u / (1 - std::abs(u));
  };
  const double low = special::normal_quantile(below / count),
               high = special::normal_quantile((below + sums.counts[bin]) / count);
  return {std::lerp(edge(bin), edge(bin + 1), (special::normal_quantile(level) - low) / (high - low)),
          edge(bin + 1) - edge(bin)};
}

void RunningSummary::describe(std::size_t i, double offset, double slope, std::span<const double> levels,
                              double persistence, Marginals& marginals) const {
  constexpr double most_kurtosis = 20, widest_bin = 0.7;  // the second in sds
  const Sums& sums = sums_[i];
  const Moments found = moments(sums);
  const Mixing mixed = mixing(i, persistence);
  const double unit = slope / sums.per_sd, origin = offset + slope * sums.centre, sd = std::sqrt(found.variance);
  Estimates& table = marginals.table;
  const std::size_t row = table.values.size() / (2 + levels.size());
  const auto add = [&](double value, double error) {
    table.values.push_back(value);
    table.errors.push_back(std::abs(unit) * error);
  };
  bool is_settled = mixed.ess >= least_ess && mixed.r_hat <= most_r_hat && found.kurtosis < most_kurtosis;
  add(origin + unit * found.mean, sd / std::sqrt(mixed.ess));
  add(std::abs(unit) * sd, sd * std::sqrt((found.kurtosis - 1) / mixed.tail_ess) / 2);
  for (const double asked : levels) {
    // Near the middle a quantile mixes as the values do, and in the tails as their squares do.
    const double level = slope > 0 ? asked : 1 - asked;
    const double ess = std::abs(level - 0.5) < 0.25 ? mixed.ess : std::min(mixed.ess, mixed.tail_ess);
    const double reach = 2 * std::sqrt(level * (1 - level) / ess);
    is_settled = is_settled && ess >= least_ess / 2 && reach < std::min(level, 1 - level);
    if (!is_settled) {
      add(0, 0);
      continue;
    }
    const auto [value, width] = quantile(sums, level);
    const auto low = quantile(sums, level - reach), high = quantile(sums, level + reach);
    is_settled = width < widest_bin * sd && std::isfinite(low.second + high.second);
    add(origin + unit * value, (high.first - low.first) / 4);
  }
  if (!is_settled) marginals.unsettled.push_back(row);
}

}  // namespace bmod::latent
