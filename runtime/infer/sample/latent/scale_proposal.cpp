#include "runtime/infer/sample/latent/scale_proposal.hpp"

#include <algorithm>
#include <cmath>

namespace bmod::latent {
namespace {

Proposal evenly(std::vector<Ellipse> shapes, double degrees) {
  const std::vector<double> masses(shapes.size(), 1);
  return {std::move(shapes), masses, {degrees}};
}

Ellipse widened(Ellipse shape) {
  for (double& entry : shape.factor) entry *= 1 + 2 / std::sqrt(shape.dimension());
  return shape;
}

}  // namespace

double ScaleProposal::Bend::operator()(double x) const {
  return rate == 0 ? x - centre : std::expm1(rate * (x - centre)) / rate;
}

ScaleProposal::Bend ScaleProposal::without_skew(std::span<const double> values, double centre, double sd) {
  constexpr double most_bend = 0.7;
  double low = -most_bend / sd, high = most_bend / sd;
  std::vector<double> bent(values.size());
  for (int round = 0; round < 5; ++round) {
    const Bend bend{centre, (low + high) / 2};
    double mean = 0, skew = 0;
    for (std::size_t i = 0; i < values.size(); ++i) mean += (bent[i] = bend(values[i])) / values.size();
    for (const double y : bent) skew += (y - mean) * (y - mean) * (y - mean);
    (skew < 0 ? low : high) = bend.rate;
  }
  return {centre, (low + high) / 2};
}

ScaleProposal::ScaleProposal(std::vector<Bend> bends, std::vector<Ellipse> near, std::vector<Ellipse> far,
                             double far_share)
    : far_share_(far_share),
      bends_(std::move(bends)),
      near_(evenly(std::move(near), 12 + 2.0 * bends_.size())),
      far_(evenly(std::move(far), 3)),
      bent_(bends_.size()) {}

ScaleProposal::ScaleProposal(const std::vector<Ellipse>& summits, double far_share)
    : ScaleProposal(std::vector<Bend>(summits[0].dimension()), summits, {widened(summits[0])}, far_share) {}

std::optional<ScaleProposal> ScaleProposal::fit(std::span<const double> rows, const std::vector<Ellipse>& summits,
                                                double far_share) {
  const std::size_t d = summits[0].dimension(), count = rows.size() / d;
  const std::optional<Ellipse> plain = Ellipse::fit(rows, d);
  if (!plain) return std::nullopt;
  std::vector<Bend> bends;
  std::vector<double> bent(rows.size()), column(count);
  for (std::size_t k = 0; k < d; ++k) {
    for (std::size_t i = 0; i < count; ++i) column[i] = rows[i * d + k];
    const std::span<const double> spread = row_of(plain->factor, d, k);
    bends.push_back(without_skew(column, plain->centre[k], std::sqrt(dot(spread, spread))));
    for (std::size_t i = 0; i < count; ++i) bent[i * d + k] = bends[k](column[i]);
  }
  std::optional<Ellipse> near = Ellipse::fit(bent, d);
  if (!near) return std::nullopt;
  std::vector<Ellipse> far{widened(*plain)};
  for (const Ellipse& summit : summits) {
    const auto covers = [&](const Ellipse& shape) { return shape.squared_distance(summit.centre) < 2.0 + d; };
    if (std::ranges::none_of(far, covers)) far.push_back(summit);
  }
  return ScaleProposal(std::move(bends), {std::move(*near)}, std::move(far), far_share);
}

bool ScaleProposal::draw(Rng& rng, std::span<double> point) {
  if (rng.uniform() < far_share_) {
    far_.draw(rng, point);
    return true;
  }
  near_.draw(rng, bent_);
  for (std::size_t k = 0; k < bends_.size(); ++k) {
    const auto [centre, rate] = bends_[k];
    if (rate * bent_[k] <= -1) return false;
    point[k] = centre + (rate == 0 ? bent_[k] : std::log1p(rate * bent_[k]) / rate);
  }
  return true;
}

double ScaleProposal::log_density(std::span<const double> point) {
  double log_slope = 0;
  for (std::size_t k = 0; k < bends_.size(); ++k) {
    bent_[k] = bends_[k](point[k]);
    log_slope += bends_[k].rate * (point[k] - bends_[k].centre);
  }
  const double near = std::fmax(near_.log_density(bent_) + log_slope, -infinity);
  return apply(Op::logaddexp, std::log1p(-far_share_) + near, std::log(far_share_) + far_.log_density(point));
}

}  // namespace bmod::latent
