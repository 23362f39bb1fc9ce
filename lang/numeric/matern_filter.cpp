#include "lang/numeric/matern_filter.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/numeric/numbers.hpp"
#include "lang/numeric/special.hpp"

namespace bmod {
namespace {

constexpr double longest_lag = 700;  // in units of the rate; its exponential is still a normal number

double matern_at(double lag, int order) {
  lag = std::min(lag, longest_lag);
  return (1 + (order > 0 ? lag : 0) + (order > 1 ? lag * lag / 3 : 0)) * std::exp(-lag);
}

// The state is the value and its slopes, in units of the rate. Its drift is `nilpotent` less the identity.
struct MaternState {
  Eigen::Matrix3d nilpotent;
  Eigen::Vector3d with_value;  // the stationary covariances
};

MaternState matern_state(int order) {
  if (order == 0) return {Eigen::Matrix3d::Zero(), {1, 0, 0}};
  if (order == 1) return {Eigen::Matrix3d{{1, 1, 0}, {-1, -1, 0}, {0, 0, 0}}, {1, 0, 0}};
  return {Eigen::Matrix3d{{1, 1, 0}, {0, 1, 1}, {-1, -3, -2}}, {1, 0, -1.0 / 3}};
}

}  // namespace

std::optional<MaternFilter> MaternFilter::over(std::span<const double> distances, std::size_t n) {
  const auto magnitude = [](double x) { return std::abs(x); };
  const std::size_t end = std::ranges::max_element(distances.first(n), {}, magnitude) - distances.begin();
  const std::span<const double> places = distances.subspan(end * n, n);
  const double across = std::ranges::max(places, {}, magnitude), range = std::abs(across);
  if (range == 0) return std::nullopt;
  for (std::size_t cell = 0; cell < n * n; ++cell) {
    const double along = std::copysign(places[cell / n] - places[cell % n], across);
    if (!(std::abs(distances[cell] - along) <= 1e-13 * range)) return std::nullopt;
  }
  MaternFilter filter;
  filter.sorted_.resize(n);
  std::iota(filter.sorted_.begin(), filter.sorted_.end(), 0);
  std::ranges::sort(filter.sorted_, {}, [&](std::size_t i) { return places[i]; });
  double least = range;
  for (std::size_t before = filter.sorted_[0]; const std::size_t i : filter.sorted_) {
    const double gap = filter.gaps_.emplace_back(std::abs(distances[before * n + i]));
    if (gap > 0) least = std::min(least, gap);
    before = i;
  }
  for (std::size_t k = 0; k < n; ++k)
    filter.probes_.push_back(across * std::pow(least / range, 1 - static_cast<double>(k) / static_cast<double>(n - 1)));
  return filter;
}

std::optional<double> MaternFilter::rate_of(std::span<const double> at_probes, double variance, int order) const {
  const auto from_half = [&](double value) { return std::abs(value / variance - 0.5); };
  const std::size_t telling = std::ranges::min_element(at_probes, {}, from_half) - at_probes.begin();
  double low = 0, high = longest_lag;
  for (int step = 0; step < 80; ++step) {
    const double middle = (low + high) / 2;
    (matern_at(middle, order) * variance > at_probes[telling] ? low : high) = middle;
  }
  const double rate = low / std::abs(probes_[telling]);
  for (std::size_t k = probes_.size(); k-- > 0;) {
    if (!(std::abs(matern_at(rate * std::abs(probes_[k]), order) - at_probes[k] / variance) < 1e-13))
      return std::nullopt;
  }
  return rate;
}

std::optional<double> MaternFilter::log_density(std::span<const double> at_probes, double variance,
                                                std::span<const double> noise, std::span<const double> x) const {
  for (const int order : {1, 2, 0}) {
    const std::optional<double> rate = variance > 0 ? rate_of(at_probes, variance, order) : std::nullopt;
    if (!rate) continue;
    const auto [nilpotent, with_value] = matern_state(order);
    const Eigen::Matrix3d half_square = nilpotent * nilpotent / 2;
    Eigen::Vector3d mean = Eigen::Vector3d::Zero();
    Eigen::Matrix3d explained = Eigen::Matrix3d::Zero();  // the stationary covariance less the filter's
    double total = 0;
    for (std::size_t k = 0; k < sorted_.size(); ++k) {
      const double lag = std::min(*rate * gaps_[k], longest_lag);
      const Eigen::Matrix3d step =
          std::exp(-lag) * (Eigen::Matrix3d::Identity() + lag * nilpotent + lag * lag * half_square);
      mean = step * mean;
      explained = step * explained * step.transpose();
      const Eigen::Vector3d gain = variance * with_value - explained.col(0);
      const double spread = gain[0] + noise[sorted_[k]], surprise = x[sorted_[k]] - mean[0];
      if (!(spread > 0)) return not_a_number;
      total -= (std::log(spread) + surprise * surprise / spread) / 2 + special::log_sqrt_two_pi;
      mean += gain * (surprise / spread);
      explained += gain * gain.transpose() / spread;
    }
    return total;
  }
  return std::nullopt;
}

}  // namespace bmod
