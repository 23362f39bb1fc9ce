#include "runtime/infer/sample/proposal.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "lang/numeric/special.hpp"

namespace bmod {
namespace {

double log_t_constant(double degrees, double d) {
  if (degrees == infinity) return -d / 2 * std::log(2 * std::numbers::pi);
  return special::lgamma((degrees + d) / 2) - special::lgamma(degrees / 2) -
         d / 2 * std::log(degrees * std::numbers::pi);
}

}  // namespace

Proposal::Proposal(std::vector<Ellipse> shapes, std::span<const double> masses, Tails tails)
    : shapes_(std::move(shapes)), whitened_(shapes_[0].dimension()), distances_(shapes_.size()) {
  const double d = static_cast<double>(whitened_.size()), total = std::accumulate(masses.begin(), masses.end(), 0.0);
  const auto add = [&](std::size_t k, double share, double degrees, double width) {
    const double log_constant =
        std::log(share) + log_t_constant(degrees, d) - shapes_[k].log_determinant() - d * std::log(width);
    if (share > 0) components_.push_back({k, share, degrees, width, log_constant});
  };
  for (std::size_t k = 0; k < shapes_.size(); ++k) {
    add(k, masses[k] / total * (1 - tails.heavy_share), tails.degrees, 1);
    add(k, masses[k] / total * tails.heavy_share, 3, 1 + 1 / std::sqrt(d));
  }
  logs_.resize(components_.size());
}

double Proposal::draw(Rng& rng, std::span<double> point) {
  auto from = components_.begin();
  for (double left = rng.uniform(); left > from->share && from + 1 != components_.end(); ++from) left -= from->share;
  const double stretch =
      from->width * (from->degrees == infinity ? 1 : std::sqrt(from->degrees / 2 / rng.gamma(from->degrees / 2)));
  rng.fill_normal(whitened_);
  for (double& z : whitened_) z *= stretch;
  shapes_[from->shape].place(whitened_, point);
  distances_[from->shape] = dot(whitened_, whitened_);
  for (std::size_t k = 0; k < shapes_.size(); ++k) {
    if (k != from->shape) distances_[k] = shapes_[k].whiten(point, whitened_);
  }
  return log_density_at_distances();
}

double Proposal::log_density(std::span<const double> point) {
  for (std::size_t k = 0; k < shapes_.size(); ++k) distances_[k] = shapes_[k].whiten(point, whitened_);
  return log_density_at_distances();
}

double Proposal::log_density_at_distances() {
  const auto d = static_cast<double>(whitened_.size());
  std::ranges::transform(components_, logs_.begin(), [&](const Component& c) {
    const double distance = distances_[c.shape] / (c.width * c.width);
    return c.log_constant -
           0.5 * (c.degrees == infinity ? distance : (c.degrees + d) * std::log1p(distance / c.degrees));
  });
  return log_mean_exp(logs_) + std::log(static_cast<double>(logs_.size()));
}

void WeightedDraws::grow(std::size_t count, Proposal& proposal, const Surface& surface, Rng& rng,
                         const std::function<bool()>& must_stop) {
  constexpr std::size_t batch = 32 * lanes;
  const std::size_t d = surface.dimension;
  while (size() < count && (size() == 0 || !must_stop())) {
    const std::size_t first = size(), last = std::min(count, first + batch);
    points.resize(last * d);
    for (std::size_t row = first; row < last; ++row) log_ratios.push_back(-proposal.draw(rng, {&points[row * d], d}));
    const std::vector<double> heights = surface.heights(std::span(points).subspan(first * d));
    for (std::size_t row = first; row < last; ++row) log_ratios[row] += heights[row - first];
  }
  smoothed = smooth_weights(log_ratios);
}

Estimates WeightedDraws::log_evidence() const {
  const double spread = 1 / effective_size(normalised_weights(log_ratios)) - 1 / static_cast<double>(size());
  // Equal weights may still have missed a draw's worth of mass.
  return {{log_mean_exp(log_ratios)}, {std::max(std::sqrt(std::max(spread, 0.0)), 1 / static_cast<double>(size()))}};
}

}  // namespace bmod
