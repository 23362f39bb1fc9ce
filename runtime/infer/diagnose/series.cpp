#include "runtime/infer/diagnose/series.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/graph/op.hpp"
#include "runtime/infer/diagnose/split_chains.hpp"
#include "runtime/infer/ellipse.hpp"

namespace bmod {
namespace {

double average(std::span<const double> values, std::span<const double> weights) {
  return weights.empty() ? std::reduce(values.begin(), values.end()) / values.size() : dot(values, weights);
}

// What the points are worth if they are independent: Kish's effective sample size.
double worth(const Series& series) {
  return series.weights.empty() ? series.values.size() : 1 / dot(series.weights, series.weights);
}

// Rounding alone is no variation: the diagonal of a correlation matrix is constant.
bool is_constant(std::span<const double> values) {
  const double first = values.front(), rounding = std::isfinite(first) ? 2e-15 * std::abs(first) : 0;
  return std::ranges::all_of(values, [&](double x) { return x == first || std::abs(x - first) <= rounding; });
}

bool has_nan(std::span<const double> values) {
  return std::ranges::any_of(values, [](double x) { return std::isnan(x); });
}

template <typename Function>
std::vector<double> mapped(std::span<const double> values, Function function) {
  std::vector<double> results(values.size());
  std::ranges::transform(values, results.begin(), function);
  return results;
}

// What to measure values in, if their squares would leave the range of a double. Else 1.
double unit_of(std::span<const double> values) {
  const auto is_ordinary = [](double x) { return std::abs(x) > 1e-70 && std::abs(x) < 1e70; };
  if (std::ranges::any_of(values, is_ordinary)) return 1;
  const double largest = std::abs(std::ranges::max(values, {}, [](double x) { return std::abs(x); }));
  return std::isnormal(largest) ? largest : 1;
}

template <typename Statistic>
Sampled in_unit(const Series& series, double unit, Statistic statistic) {
  const std::vector<double> values = mapped(series.values, [&](double x) { return x / unit; });
  const Sampled found = statistic(Series{values, series.weights, series.chains});
  return {found.value * unit, found.error * unit, found.ess};
}

// The mean of other values at the same points. With weights its error is that of a ratio, by the delta method.
Sampled mean_at_points(const Series& series, std::span<const double> values) {
  const double mean = average(values, series.weights), count = values.size();
  if (!std::isfinite(mean)) return {mean, not_a_number, worth(series)};
  if (is_constant(values)) return {values.front(), 0, worth(series)};
  if (series.weights.empty()) {
    const auto square = [&](double x) { return (x - mean) * (x - mean); };
    const double variance = std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(), square) / (count - 1);
    const double ess = series.chains > 0 ? SplitChains(values, series.chains).ess() : count;
    return {mean, std::sqrt(variance / ess), ess};
  }
  const std::vector<double> deviations = mapped(values, [&](double x) { return x - mean; });
  std::vector<double> influences(values.size());
  std::ranges::transform(deviations, series.weights, influences.begin(), std::multiplies());
  const double variance = dot(influences, deviations);
  const double efficiency = series.chains > 0 ? SplitChains(influences, series.chains).ess() / count : 1;
  const double squared_error = dot(influences, influences) / efficiency, most = worth(series) * efficiency;
  return {mean, std::sqrt(squared_error), squared_error > 0 ? std::min(variance / squared_error, most) : most};
}

Sampled share_up_to(const Series& series, double bound) {
  return mean_at_points(series, mapped(series.values, [&](double x) { return x <= bound ? 1.0 : 0.0; }));
}

class Quantiles {
 public:
  explicit Quantiles(const Series& series)
      : sorted_(series.sorted()),
        is_whole_(std::ranges::all_of(series.values, [](double x) { return x == std::floor(x); })) {
    if (series.weights.empty()) return;
    double total = 0;
    cumulative_.reserve(sorted_.size());
    for (const Ranked& item : sorted_) cumulative_.push_back(total += series.weights[item.position]);
    // What has no weight is never a quantile.
    const auto first = std::ranges::upper_bound(cumulative_, 0.0), last = std::ranges::lower_bound(cumulative_, total);
    if (first > last) return;
    sorted_ = sorted_.subspan(first - cumulative_.begin(), last - first + 1);
    cumulative_ = {first, last + 1};
  }

  double operator()(double level) const {
    const std::size_t last = sorted_.size() - 1;
    level = std::clamp(level, 0.0, 1.0);
    if (!cumulative_.empty()) {
      const std::size_t place = std::ranges::lower_bound(cumulative_, level - 1e-12) - cumulative_.begin();
      return sorted_[std::min(place, last)].value;
    }
    if (is_whole_)
      return sorted_[static_cast<std::size_t>(std::max(std::ceil(level * (last + 1) - 1e-9) - 1, 0.0))].value;
    const auto below = static_cast<std::size_t>(level * last);
    const double low = sorted_[below].value, high = sorted_[std::min(below + 1, last)].value;
    return std::isfinite(high - low) ? std::lerp(low, high, level * last - below) : low;
  }

 private:
  std::span<const Ranked> sorted_;
  bool is_whole_;
  std::vector<double> cumulative_;  // of the weights, if there are any
};

bool has_r_hat(const Series& series) {
  return series.chains > 0 && series.values.size() >= 4 * series.chains && !has_nan(series.values) &&
         !is_constant(series.values);
}

double folded_r_hat(std::span<const Ranked> sorted, std::size_t chains) {
  return SplitChains(normal_scores(distances_from_median(sorted)), chains).r_hat();
}

}  // namespace

std::span<const Ranked> Series::sorted() const {
  if (ranked.empty()) ranked = sorted_with_positions(values);
  return ranked;
}

Sampled sample_mean(const Series& series) {
  if (series.values.empty()) return {not_a_number, not_a_number, 0};
  if (const double unit = unit_of(series.values); unit != 1) return in_unit(series, unit, sample_mean);
  return mean_at_points(series, series.values);
}

Sampled sample_sd(const Series& series) {
  if (series.values.empty()) return {not_a_number, not_a_number, 0};
  if (is_constant(series.values)) return {0, 0, worth(series)};
  if (const double unit = unit_of(series.values); unit != 1) return in_unit(series, unit, sample_sd);
  const double mean = average(series.values, series.weights), count = worth(series);
  const Sampled variance =
      mean_at_points(series, mapped(series.values, [&](double x) { return (x - mean) * (x - mean); }));
  const double sd = std::sqrt(variance.value * (count > 1 ? count / (count - 1) : 1));
  return {sd, sd > 0 ? variance.error / (2 * sd) : 0, variance.ess};
}

// The error is half the distance between the quantiles that lie one standard error of the level to either side.
std::vector<Sampled> sample_quantiles(const Series& series, std::span<const double> levels) {
  if (series.values.empty() || has_nan(series.values)) return {levels.size(), {not_a_number, not_a_number, 0}};
  constexpr std::size_t many_levels = 32;
  struct Measured {
    double level, ess;
  };
  const Quantiles quantile(series);
  std::vector<Measured> measured;
  std::vector<Sampled> results;
  for (const double level : levels) {
    // An ESS takes a pass over the draws, and changes little between levels with much the same tail.
    const auto is_near = [&](double other) { return std::abs(other - level) < 0.2 * std::min(level, 1 - level); };
    auto near =
        levels.size() > many_levels ? std::ranges::find_if(measured, is_near, &Measured::level) : measured.end();
    const double value = quantile(level);
    if (near == measured.end()) near = measured.insert(near, {level, share_up_to(series, value).ess});
    const double ess = near->ess;
    const double centre = (ess * level + 1) / (ess + 2), spread = std::sqrt(centre * (1 - centre) / (ess + 3));
    const auto gap_over = [&](double errors) {
      const double low = quantile(centre - errors * spread), high = quantile(centre + errors * spread);
      return low == high ? 0 : (high - low) / (2 * errors);
    };
    // The few draws within one error may crowd by chance, so a wider gap has a say where the tail leaves room for it.
    const bool has_room = 6 * spread < std::min(centre, 1 - centre);
    const double error = std::max(gap_over(1), has_room ? gap_over(3) : 0);
    // Past a gap between modes, or among ties, a very different value may lie only a little further off.
    const double far = std::max(quantile(std::min(centre + 4 * spread, (3 + level) / 4)) - value,
                                value - quantile(std::max(centre - 4 * spread, level / 4)));
    results.push_back({value, std::isfinite(value) ? std::max(error, far / 4 - gap_over(1)) : error, ess});
  }
  return results;
}

std::optional<double> r_hat_of(const Series& series) {
  if (!has_r_hat(series)) return std::nullopt;
  const std::span<const Ranked> sorted = series.sorted();
  return std::max(SplitChains(normal_scores(sorted), series.chains).r_hat(), folded_r_hat(sorted, series.chains));
}

Mixing mixing(const Series& series) {
  if (!has_r_hat(series)) return {worth(series), worth(series)};
  const Series plain{series.values, {}, series.chains};
  const Quantiles quantile(plain);
  const SplitChains bulk(normal_scores(plain.sorted()), series.chains);
  const double kept = worth(series) / worth(plain);
  return {kept * bulk.ess(),
          kept * std::min(share_up_to(plain, quantile(0.05)).ess, share_up_to(plain, quantile(0.95)).ess),
          std::max(bulk.r_hat(), folded_r_hat(plain.sorted(), series.chains))};
}

}  // namespace bmod
