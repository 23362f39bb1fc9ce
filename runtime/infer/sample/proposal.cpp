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

constexpr std::size_t batch = 32 * lanes;

}  // namespace

Proposal::Proposal(std::vector<Ellipse> shapes, std::span<const double> masses, Tails tails)
    : shapes_(std::move(shapes)) {
  const double d = static_cast<double>(shapes_[0].dimension()),
               total = std::accumulate(masses.begin(), masses.end(), 0.0);
  const auto add = [&](std::size_t k, double share, double degrees, double width) {
    const double log_constant =
        std::log(share) + log_t_constant(degrees, d) - shapes_[k].log_determinant() - d * std::log(width);
    if (share > 0) components_.push_back({k, share, degrees, width, log_constant});
  };
  for (std::size_t k = 0; k < shapes_.size(); ++k) {
    add(k, masses[k] / total * (1 - tails.heavy_share), tails.degrees, 1);
    add(k, masses[k] / total * tails.heavy_share, 3, 1 + 1 / std::sqrt(d));
  }
}

bool Proposal::warp_to(const WeightedDraws& draws) {
  const std::size_t d = shapes_[0].dimension();
  constexpr std::size_t draws_for_each = 4, most_dimensions = 10;  // the cost grows as the sixth power
  if (shapes_.size() > 1 || d > most_dimensions || draws.size() < draws_for_each * Warp::coefficient_count(d))
    return false;
  warp_ = Warp::fit({whitened(shapes_[0], columns_of(draws.points, d)), columns_of(draws.log_drawn, 1),
                     columns_of(draws.smoothed.weights, 1)},
                    components_[0].degrees);
  return true;
}

std::vector<double> Proposal::draw(std::size_t count, Rng& rng) const {
  const std::size_t d = shapes_[0].dimension();
  std::vector<double> rows(count * d);
  std::vector<std::vector<Eigen::Index>> members(components_.size());
  for (std::size_t row = 0; row < count; ++row) {
    auto from = components_.begin();
    for (double left = rng.uniform(); left > from->share && from + 1 != components_.end(); ++from) left -= from->share;
    members[from - components_.begin()].push_back(row);
    const double stretch =
        from->width * (from->degrees == infinity ? 1 : std::sqrt(from->degrees / 2 / rng.gamma(from->degrees / 2)));
    const std::span<double> point(&rows[row * d], d);
    rng.fill_normal(point);
    for (double& z : point) z *= stretch;
  }
  Eigen::Map<Rows> points(rows.data(), count, d);
  for (std::size_t k = 0; k < components_.size(); ++k) {
    const Columns z = points(members[k], Eigen::all);
    points(members[k], Eigen::all) = placed(shapes_[components_[k].shape], warp_ && k == 0 ? warp_->apply(z) : z);
  }
  return rows;
}

Column Proposal::log_densities(const Columns& points) const {
  const auto d = static_cast<double>(points.cols());
  std::vector<Column> logs;
  Columns z;
  Column distance, top = Column::Constant(points.rows(), -infinity), total = Column::Zero(points.rows());
  for (std::size_t k = 0; k < components_.size(); ++k) {
    const Component& c = components_[k];
    if (k == 0 || c.shape != components_[k - 1].shape) {
      z = whitened(shapes_[c.shape], points);
      distance = z.square().rowwise().sum();
    }
    const double scale = 1 / (c.width * c.width);
    logs.push_back(warp_ && k == 0         ? warp_->log_density(z, c.degrees)
                   : c.degrees == infinity ? Column(-scale / 2 * distance)
                                           : Column(-(c.degrees + d) / 2 * (1 + scale / c.degrees * distance).log()));
    top = top.max(logs.back() += c.log_constant);
  }
  for (const Column& each : logs) total += (each - top).exp();
  return top.isInf().select(top, top + total.log());
}

std::vector<double> Proposal::log_densities(std::span<const double> rows) const {
  const std::size_t d = shapes_[0].dimension();
  std::vector<double> all;
  for (std::size_t first = 0; first < rows.size(); first += batch * d) {
    const Column some = log_densities(columns_of(rows.subspan(first, std::min(batch * d, rows.size() - first)), d));
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

void WeightedDraws::grow(std::size_t count, const Proposal& proposal, const Surface& surface, Rng& rng,
                         const std::function<bool()>& must_stop) {
  while (size() < count && (size() == 0 || !must_stop())) {
    const std::vector<double> rows = proposal.draw(std::min(count - size(), std::clamp(size(), batch, 4 * batch)), rng);
    append_row(points, rows);
    append_row(log_drawn, proposal.log_densities(rows));
    for (const double height : surface.heights(rows)) log_ratios.push_back(height - log_drawn[size()]);
  }
  smoothed = smooth_weights(log_ratios);
}

Estimates WeightedDraws::log_evidence() const {
  const double spread = 1 / effective_size(normalised_weights(log_ratios)) - 1 / static_cast<double>(size());
  // Equal weights may still have missed a draw's worth of mass.
  return {{log_mean_exp(log_ratios)}, {std::max(std::sqrt(std::max(spread, 0.0)), 1 / static_cast<double>(size()))}};
}

}  // namespace bmod
