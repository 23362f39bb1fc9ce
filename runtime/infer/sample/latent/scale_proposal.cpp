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
      far_(evenly(std::move(far), 3)) {}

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

ScaleProposal::Drawn ScaleProposal::draw(std::size_t count, Rng& rng) const {
  const std::size_t d = bends_.size();
  Drawn drawn{near_.draw(count, rng)};
  Index fallen, far;
  for (std::size_t row = 0; row < count; ++row) {
    double* const point = &drawn.rows[row * d];
    if (rng.uniform() < far_share_) {
      far.push_back(row);
      continue;
    }
    for (std::size_t k = 0; k < d; ++k) {
      const auto [centre, rate] = bends_[k];
      const bool has_fallen = rate * point[k] <= -1;
      if (has_fallen) fallen.push_back(row);
      point[k] = centre + (has_fallen ? 0 : rate == 0 ? point[k] : std::log1p(rate * point[k]) / rate);
    }
  }
  const std::vector<double> far_rows = far.empty() ? std::vector<double>() : far_.draw(far.size(), rng);
  for (std::size_t k = 0; k < far.size(); ++k) std::ranges::copy(row_of(far_rows, d, k), &drawn.rows[far[k] * d]);
  drawn.log_densities = log_densities(drawn.rows);
  for (const std::uint32_t row : fallen) drawn.log_densities[row] = infinity;
  return drawn;
}

std::vector<double> ScaleProposal::log_densities(std::span<const double> rows) const {
  const std::size_t d = bends_.size();
  std::vector<double> bent(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) bent[i] = bends_[i % d](rows[i]);
  std::vector<double> logs = near_.log_densities(bent);
  const std::vector<double> far = far_.log_densities(rows);
  for (std::size_t row = 0; row < logs.size(); ++row) {
    for (std::size_t k = 0; k < d; ++k) logs[row] += bends_[k].rate * (rows[row * d + k] - bends_[k].centre);
    logs[row] = apply(Op::logaddexp, std::log1p(-far_share_) + std::fmax(logs[row], -infinity),
                      std::log(far_share_) + far[row]);
  }
  return logs;
}

}  // namespace bmod::latent
