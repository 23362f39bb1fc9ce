#include "runtime/plot/checks/uniform_band.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/numeric/special.hpp"
#include "runtime/plot/checks/envelope.hpp"

namespace bmod {
namespace {

std::vector<double> smaller_binomial_tails(std::size_t count, double p) {
  const auto n = static_cast<double>(count);
  std::vector<double> masses(count + 1), below(count + 1), above(count + 1);
  for (std::size_t i = 0; i <= count; ++i) {
    const auto k = static_cast<double>(i);
    masses[i] = p == 0 || p == 1 ? (k == n * p ? 1 : 0)
                                 : std::exp(special::lchoose(n, k) + k * std::log(p) + (n - k) * std::log1p(-p));
  }
  std::partial_sum(masses.begin(), masses.end(), below.begin());
  std::partial_sum(masses.rbegin(), masses.rend(), above.rbegin());
  for (std::size_t i = 0; i <= count; ++i) below[i] = std::min(below[i], above[i]);
  return below;
}

}  // namespace

// The band is a constant of the method, so its stream does not follow the seed.
UniformBand::UniformBand(std::size_t count, double level)
    : count_(count), grid_(evenly_spaced(0, 1, std::clamp<std::size_t>(count, 10, 50) + 1)) {
  constexpr std::size_t simulations = 4000;
  for (const double p : grid_) tails_.push_back(smaller_binomial_tails(count, p));
  Rng rng(key_of("uniform band"));
  std::vector<std::size_t> counts(grid_.size(), 0);
  counts.back() = count;
  for (std::size_t simulation = 0; simulation < simulations; ++simulation) {
    for (std::size_t j = 1; j + 1 < grid_.size(); ++j) {
      const double more =
          rng.binomial(static_cast<double>(count - counts[j - 1]), 1 / static_cast<double>(grid_.size() - j));
      counts[j] = counts[j - 1] + static_cast<std::size_t>(more);
    }
    simulated_.push_back(least_tail(counts));
  }
  std::ranges::sort(simulated_);
  threshold_ = simulated_[static_cast<std::size_t>((1 - level) * (simulations - 1))];
}

std::vector<std::size_t> UniformBand::counts_below(std::span<const double> values) const {
  std::vector<std::size_t> counts(grid_.size());
  for (const double value : values)
    ++counts[std::lower_bound(grid_.begin() + 1, grid_.end() - 1, value) - grid_.begin()];
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

double UniformBand::least_tail(std::span<const std::size_t> counts) const {
  double least = 1;
  for (std::size_t j = 0; j < grid_.size(); ++j) least = std::min(least, tails_[j][counts[j]]);
  return least;
}

Mark UniformBand::region(double scale) const {
  std::vector<double> low, high;
  for (std::size_t j = 0; j < grid_.size(); ++j) {
    Scale held;
    for (std::size_t k = 0; k <= count_; ++k) {
      if (tails_[j][k] >= threshold_)
        held.include(std::array{static_cast<double>(k) / static_cast<double>(count_) - grid_[j]});
    }
    low.push_back(scale * held.low);
    high.push_back(scale * held.high);
  }
  return band_between(grid_, low, high, {.opacity = 0.12});
}

void UniformBand::trace(std::span<const double> values, Mark& line) const {
  const std::vector<std::size_t> counts = counts_below(values);
  for (std::size_t j = 0; j < grid_.size(); ++j)
    line.add(grid_[j], static_cast<double>(counts[j]) / static_cast<double>(values.size()) - grid_[j]);
}

std::string UniformBand::tail_text(std::span<const double> values) const {
  const auto as_far =
      std::ranges::upper_bound(simulated_, least_tail(counts_below(values)) * (1 + 1e-9)) - simulated_.begin();
  return chance_text(static_cast<std::size_t>(as_far), simulated_.size());
}

}  // namespace bmod
