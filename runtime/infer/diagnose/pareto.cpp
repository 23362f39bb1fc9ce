#include "runtime/infer/diagnose/pareto.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/graph/op.hpp"
#include "runtime/infer/diagnose/ranks.hpp"
#include "runtime/infer/ellipse.hpp"

namespace bmod {
namespace {

constexpr std::size_t shortest_tail = 5;

struct ParetoFit {
  double shape = -infinity, scale = 0;  // the scale is 0 where the fit cannot stand for the values

  double quantile(double p) const {
    return -scale * (shape == 0 ? std::log1p(-p) : -std::expm1(-shape * std::log1p(-p)) / shape);
  }
};

std::size_t tail_length(std::size_t count, double efficiency = 1) {
  const auto n = static_cast<double>(count);
  return static_cast<std::size_t>(std::ceil(std::min(n / 5, 3 * std::sqrt(n / efficiency))));
}

// The mean of log(1 - theta x). One log serves a run of factors.
double mean_log(std::span<const double> excesses, double theta) {
  double total = 0, product = 1;
  for (const double x : excesses) {
    product *= 1 - theta * x;
    if (product > 1e-100 && product < 1e100) continue;
    total += std::log(product);
    product = 1;
  }
  return (total + std::log(product)) / static_cast<double>(excesses.size());
}

// Zhang and Stephens' estimate from sorted excesses over a threshold, with the shape drawn a little towards 0.5.
ParetoFit fit_pareto(std::span<const double> excesses) {
  const auto n = static_cast<double>(excesses.size());
  const double quartile = excesses[std::lround(n / 4) - 1];
  if (!(quartile > excesses.front())) return {};
  const std::size_t grid = 30 + static_cast<std::size_t>(std::sqrt(n));
  std::vector<double> thetas(grid), log_likelihoods(grid);
  for (std::size_t j = 0; j < grid; ++j) {
    thetas[j] = 1 / excesses.back() +
                (1 - std::sqrt(static_cast<double>(grid) / (static_cast<double>(j) + 0.5))) / (3 * quartile);
    const double shape = mean_log(excesses, thetas[j]);
    const double value = n * (std::log(-thetas[j] / shape) - shape - 1);
    log_likelihoods[j] = std::isfinite(value) ? value : -infinity;
  }
  const std::vector<double> weights = normalised_weights(log_likelihoods);
  const double theta = std::inner_product(thetas.begin(), thetas.end(), weights.begin(), 0.0);
  const double shape = mean_log(excesses, theta);
  if (!std::isfinite(shape / theta)) return {.shape = infinity};
  return {(n * shape + 5) / (n + 10), -shape / theta};
}

// The positions of the `length` largest values, in rising order, after that of the threshold below them.
// Only those above a cut are sorted. It is taken from a few of the values, and is seldom too high.
std::vector<std::size_t> tail_positions(std::span<const double> values, std::size_t length) {
  constexpr std::size_t stride = 11, margin = 8;
  std::vector<double> kept;
  for (std::size_t i = 0; i < values.size(); i += stride) kept.push_back(values[i]);
  const auto cut = kept.end() - std::min(kept.size(), 3 * length / (2 * stride) + margin);
  std::nth_element(kept.begin(), cut, kept.end());
  std::vector<std::size_t> above;
  for (const double least : {*cut, -infinity}) {
    if (above.size() > length) break;
    above.clear();
    // Most of the values of a count may tie with the cut.
    for (std::size_t i = 0, ties = 0; i < values.size(); ++i) {
      if (!(values[i] < least) && (values[i] != least || ties++ <= length)) above.push_back(i);
    }
  }
  const std::size_t count = above.size();
  kept.resize(count);
  for (std::size_t k = 0; k < count; ++k) kept[k] = values[above[k]];
  const std::vector<Ranked> sorted = sorted_with_positions(kept);
  std::vector<std::size_t> positions(length + 1);
  for (std::size_t k = 0; k <= length; ++k) positions[k] = above[sorted[count - length - 1 + k].position];
  return positions;
}

// Each run of equal excesses is spread evenly down to the value below it. A few values that many draws share are all
// there is, and no tail.
double shape_with_ties(std::vector<double> excesses) {
  constexpr std::size_t fewest_values = 4, crowd = 10;
  std::erase(excesses, 0.0);
  std::size_t values = 0, last_run = 0;
  double below = 0;
  for (auto first = excesses.begin(); first != excesses.end(); ++values) {
    const double value = *first;
    last_run = std::upper_bound(first, excesses.end(), value) - first;
    for (std::size_t k = 1; k <= last_run; ++k)
      *first++ = std::lerp(below, value, static_cast<double>(k) / static_cast<double>(last_run));
    below = value;
  }
  return values < fewest_values || last_run >= crowd || excesses.size() < crowd ? -infinity
                                                                                : fit_pareto(excesses).shape;
}

ParetoFit fit_tail(std::span<const double> values, std::span<const std::size_t> positions) {
  const double threshold = values[positions.front()], top = values[positions.back()];
  if (top - threshold <= 1e-9 * std::abs(top)) return {};  // equal but for rounding
  std::vector<double> excesses;
  for (const std::size_t position : positions.subspan(1)) excesses.push_back(values[position] - threshold);
  std::size_t ties = 0;
  for (std::size_t i = 1; i < excesses.size(); ++i) ties += excesses[i] == excesses[i - 1] ? 1 : 0;
  const bool is_tied = excesses[excesses.size() / 8] == 0 || 4 * ties > 3 * excesses.size();
  return is_tied ? ParetoFit{shape_with_ties(std::move(excesses))} : fit_pareto(excesses);
}

// The mean, kept among the bulk of the values: where one huge draw sets it, all the others would round to one distance.
double centre_of(std::span<const double> values, std::span<const double> weights) {
  const double mean = dot(weights, values);
  double above = 0;
  for (std::size_t i = 0; i < values.size(); ++i) above += values[i] > mean ? weights[i] : 0;
  if (!std::isfinite(mean) || std::min(above, 1 - above) > 0.01) return mean;
  return values[tail_positions(values, values.size() / 2).front()];
}

}  // namespace

std::vector<double> normalised_weights(std::span<const double> log_weights) {
  double top = -infinity, total = 0;
  for (const double x : log_weights) top = std::max(top, x);
  std::vector<double> weights;
  weights.reserve(log_weights.size());
  for (const double x : log_weights) total += weights.emplace_back(x == top ? 1 : x < top ? std::exp(x - top) : 0);
  for (double& weight : weights) weight /= total;
  return weights;
}

double effective_size(std::span<const double> weights) { return 1 / dot(weights, weights); }

double log_mean_exp(std::span<const double> logs) {
  double top = -infinity, total = 0;
  for (const double x : logs) top = std::max(top, x);
  if (std::isinf(top)) return top;
  for (const double x : logs) total += x > -infinity ? std::exp(x - top) : 0;
  return top + std::log(total / static_cast<double>(logs.size()));
}

SmoothedWeights smooth_weights(std::span<const double> log_ratios, double efficiency) {
  SmoothedWeights result{.weights = normalised_weights(log_ratios), .pareto_k = infinity};
  std::vector<double>& weights = result.weights;
  const std::size_t length = tail_length(weights.size(), efficiency);
  if (length >= shortest_tail) {
    const std::vector<std::size_t> positions = tail_positions(weights, length);
    const ParetoFit fit = fit_tail(weights, positions);
    const double threshold = weights[positions.front()], top = weights[positions.back()];
    // A tail that is mostly zeros has no fit either, but that is no good sign.
    if (weights[positions[length / 4 + 1]] > 0) result.pareto_k = fit.shape;
    for (std::size_t i = 0; i < length && std::isfinite(result.pareto_k) && fit.scale > 0; ++i) {
      const double level = (static_cast<double>(i) + 0.5) / static_cast<double>(length);
      weights[positions[i + 1]] = std::min(threshold + fit.quantile(level), top);
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= total;
  }
  result.ess = weights.empty() ? 0 : effective_size(weights);
  return result;
}

double tail_shape(std::span<const double> values, std::span<const double> weights) {
  std::vector<double> terms;
  terms.reserve(values.size());
  // With weights, what is averaged is each weight times its value's distance from the mean.
  const double mean = weights.empty() ? 0 : centre_of(values, weights);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!weights.empty() && weights[i] == 0) continue;
    if (!std::isfinite(terms.emplace_back(weights.empty() ? values[i] : weights[i] * (values[i] - mean))))
      return infinity;
  }
  const std::size_t length = tail_length(terms.size());
  if (length < shortest_tail) return -infinity;
  const double upper = fit_tail(terms, tail_positions(terms, length)).shape;
  for (double& term : terms) term = -term;
  return std::max(upper, fit_tail(terms, tail_positions(terms, length)).shape);
}

}  // namespace bmod
