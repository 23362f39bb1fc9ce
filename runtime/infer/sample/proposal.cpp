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

bool Proposal::warp_to(const WeightedDraws& draws, Proposal source) {
  const std::size_t d = whitened_.size();
  constexpr std::size_t draws_for_each = 4, most_dimensions = 10;  // the cost grows as the sixth power
  if (shapes_.size() > 1 || d > most_dimensions || draws.size() < draws_for_each * Warp::coefficient_count(d))
    return false;
  std::vector<double> points(draws.points.size()), log_drawn(draws.size());
  for (std::size_t row = 0; row < draws.size(); ++row) {
    shapes_[0].whiten(row_of(draws.points, d, row), {&points[row * d], d});
    log_drawn[row] = source.log_density(row_of(draws.points, d, row));
  }
  warp_ = Warp::fit({points, log_drawn, draws.smoothed.weights}, d, components_[0].degrees);
  straight_.resize(d);
  return warp_.has_value();
}

void Proposal::straighten() {
  if (warp_) log_volume_ = warp_->straighten(whitened_, straight_);
}

double Proposal::draw(Rng& rng, std::span<double> point) {
  auto from = components_.begin();
  for (double left = rng.uniform(); left > from->share && from + 1 != components_.end(); ++from) left -= from->share;
  const double stretch =
      from->width * (from->degrees == infinity ? 1 : std::sqrt(from->degrees / 2 / rng.gamma(from->degrees / 2)));
  rng.fill_normal(whitened_);
  for (double& z : whitened_) z *= stretch;
  if (warp_ && from == components_.begin()) {
    straight_ = whitened_;
    log_volume_ = warp_->apply(straight_, whitened_);
  } else {
    straighten();
  }
  shapes_[from->shape].place(whitened_, point);
  distances_[from->shape] = dot(whitened_, whitened_);
  for (std::size_t k = 0; k < shapes_.size(); ++k) {
    if (k != from->shape) distances_[k] = shapes_[k].whiten(point, whitened_);
  }
  return log_density_at_distances();
}

double Proposal::log_density(std::span<const double> point) {
  for (std::size_t k = 0; k < shapes_.size(); ++k) distances_[k] = shapes_[k].whiten(point, whitened_);
  straighten();
  return log_density_at_distances();
}

double Proposal::log_density_at_distances() {
  const auto d = static_cast<double>(whitened_.size());
  for (std::size_t k = 0; k < components_.size(); ++k) {
    const Component& c = components_[k];
    const bool is_warped = warp_ && k == 0;
    const double distance = is_warped ? dot(straight_, straight_) : distances_[c.shape] / (c.width * c.width);
    logs_[k] = c.log_constant + (is_warped ? log_volume_ : 0) -
               0.5 * (c.degrees == infinity ? distance : (c.degrees + d) * std::log(1 + distance / c.degrees));
  }
  const auto top = std::ranges::max_element(logs_);
  double total = 1;
  for (auto other = logs_.begin(); other != logs_.end(); ++other) total += other == top ? 0 : std::exp(*other - *top);
  return std::isinf(*top) ? *top : *top + std::log(total);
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
