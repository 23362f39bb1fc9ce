#include "runtime/plot/sample.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace bmod {
namespace {

constexpr std::size_t grid_size = 513;
constexpr double kernel_reach = 4;  // in bandwidths

// Each value shares its mass between the two nearest points.
Tabulated binned(const Sample& sample, double low, double high) {
  Tabulated bins{low, high, std::vector<double>(grid_size)};
  for (std::size_t i = 0; i < sample.values().size(); ++i) {
    const double value = sample.values()[i];
    if (value < low || value > high) continue;
    const double place = (value - low) / bins.step();
    const std::size_t left = std::min(static_cast<std::size_t>(place), grid_size - 2);
    const double share = place - static_cast<double>(left);
    bins.heights[left] += (1 - share) * sample.masses()[i];
    bins.heights[left + 1] += share * sample.masses()[i];
  }
  return bins;
}

// A local linear fit to the bins round one point. Away from the ends of the grid it is the plain kernel estimate.
double smoothed_at(const Tabulated& bins, std::span<const double> kernel, std::size_t at) {
  double a0 = 0, a1 = 0, a2 = 0, level = 0, tilt = 0;
  for (std::size_t j = at - std::min(at, kernel.size() - 1); j < std::min(grid_size, at + kernel.size()); ++j) {
    const double offset = static_cast<double>(j) - static_cast<double>(at), weight = kernel[j > at ? j - at : at - j];
    const double area = weight * (j == 0 || j + 1 == grid_size ? 0.5 : 1);
    a0 += area;
    a1 += area * offset;
    a2 += area * offset * offset;
    level += weight * bins.heights[j];
    tilt += weight * bins.heights[j] * offset;
  }
  return std::max(0.0, (a2 * level - a1 * tilt) / (a0 * a2 - a1 * a1) / bins.step());
}

// The integral of the squared second derivative, with a step of the grid as the unit of length.
double roughness(const Tabulated& density) {
  double total = 0;
  for (std::size_t i = 1; i + 1 < density.heights.size(); ++i) {
    const double bend = (density.heights[i - 1] - 2 * density.heights[i] + density.heights[i + 1]) * density.step();
    total += bend * bend;
  }
  return total;
}

}  // namespace

Sample::Sample(std::span<const double> values, std::span<const double> weights) {
  std::vector<std::pair<double, double>> kept;
  double total = 0, squares = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double weight = weights.empty() ? 1 : weights[i];
    if (!std::isfinite(values[i]) || !(weight > 0)) continue;
    kept.emplace_back(values[i], weight);
    total += weight;
    squares += weight * weight;
  }
  std::sort(kept.begin(), kept.end());
  double so_far = 0;
  for (const auto& [value, weight] : kept) {
    if (values_.empty() || value != values_.back()) {
      values_.push_back(value);
      masses_.push_back(0);
      cumulative_.push_back(0);
    }
    so_far += weight;
    masses_.back() += weight / total;
    cumulative_.back() = so_far / total;
  }
  size_ = kept.size();
  effective_size_ = kept.empty() ? 0 : total * total / squares;
}

bool Sample::is_whole() const {
  return std::ranges::all_of(values_,
                             [](double value) { return value == std::round(value) && std::abs(value) < 1e15; });
}

double Sample::quantile(double level) const {
  const auto position = static_cast<std::size_t>(std::ranges::lower_bound(cumulative_, level) - cumulative_.begin());
  return values_[std::min(position, values_.size() - 1)];
}

double Sample::cdf(double x) const {
  const auto below = std::ranges::upper_bound(values_, x) - values_.begin();
  return below == 0 ? 0 : cumulative_[below - 1];
}

double Sample::spread() const {
  const double middle_half = quantile(0.75) - quantile(0.25);
  return middle_half > 0 ? middle_half / 1.349 : (values_.back() - values_.front()) / 4;
}

double Tabulated::operator()(double x) const {
  if (!(x >= low && x <= high)) return 0;
  const double place = (x - low) / step();
  const std::size_t left = std::min(static_cast<std::size_t>(place), heights.size() - 2);
  return std::lerp(heights[left], heights[left + 1], place - static_cast<double>(left));
}

Tabulated kernel_density(const Sample& sample, Range view, Range support, double bandwidth) {
  const double margin = kernel_reach * bandwidth;
  const double low = std::max(support.low, view.low - margin), high = std::min(support.high, view.high + margin);
  if (!std::isnormal((high - low) / grid_size)) return {0, 1, {0, 0}};
  const Tabulated bins = binned(sample, low, high);
  const double width = std::clamp(bandwidth / bins.step(), 1.0, static_cast<double>(grid_size));
  std::vector<double> kernel;
  for (double offset = 0; offset <= kernel_reach * width; ++offset)
    kernel.push_back(std::exp(-0.5 * std::pow(offset / width, 2)));
  Tabulated density = bins;
  for (std::size_t i = 0; i < grid_size; ++i) density.heights[i] = smoothed_at(bins, kernel, i);
  return density;
}

// h = (2 sqrt(pi) n R)^(-1/5), where the roughness R is read from a wider estimate, which depends on h in turn.
// Starting from the rule for a Normal, that narrows h until separate modes stay separate.
double best_bandwidth(const Sample& sample, Range view, Range support, double worth) {
  constexpr int rounds = 6;
  const double normal_rule = 1.06 * sample.spread() * std::pow(worth, -0.2), widening = 0.8 * std::pow(worth, 0.1);
  double bandwidth = normal_rule;
  for (int round = 0; round < rounds; ++round) {
    const Tabulated pilot = kernel_density(sample, view, support, widening * bandwidth);
    const double best = pilot.step() * std::pow(2 * std::sqrt(std::numbers::pi) * worth * roughness(pilot), -0.2);
    bandwidth = std::min(best, 1.5 * normal_rule);
  }
  return bandwidth;
}

}  // namespace bmod
