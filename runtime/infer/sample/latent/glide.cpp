#include "runtime/infer/sample/latent/glide.hpp"

#include <algorithm>
#include <cmath>

namespace bmod::latent {

Glide::Glide(const Ellipse& posterior) : rises_(posterior.dimension()) {
  const std::size_t d = posterior.dimension();
  for (std::size_t k = 0; k <= d; ++k) {
    std::vector<double> step(d, -0.25), point(d);
    if (k > 0) step[k - 1] += 1;
    posterior.place(step, point);
    posts_.emplace_back();
    for (std::size_t lane = 0; lane < lanes; ++lane) append_row(posts_.back(), point);
  }
}

void Glide::look(Walkers& walkers) {
  const Cell base = walkers.try_scales(posts_[0]);
  for (std::size_t k = 0; k < rises_.size(); ++k) {
    rises_[k] = walkers.try_scales(posts_[k + 1]);
    for (std::size_t lane = 0; lane < lanes; ++lane) rises_[k][lane] -= base[lane];
  }
}

std::vector<double> Glide::joined(const Walkers& walkers, std::size_t lane) const {
  std::vector<double> row;
  for (const Cell& rise : rises_) row.push_back(std::isfinite(rise[lane]) ? rise[lane] : 0);
  append_row(row, row_of(walkers.scales(), rises_.size(), lane));
  return row;
}

void Glide::note(const Walkers& walkers) {
  for (std::size_t lane = 0; lane < lanes; ++lane) append_row(noted_, joined(walkers, lane));
}

void Glide::fit() { joint_ = Ellipse::fit(noted_, 2 * rises_.size()); }

// The rises rest on the noise alone, so this is an over-relaxed step that keeps one Normal distribution of the scales.
Cell Glide::try_move(Walkers& walkers, Rng& rng) const {
  constexpr double kept = -0.9;
  const std::size_t d = rises_.size();
  std::vector<double> moved, whitened(2 * d);
  Cell ratios = walkers.height();
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    std::vector<double> row = joined(walkers, lane);
    const double before = joint_->whiten(row, whitened);
    for (double& z : std::span(whitened).last(d)) z = kept * z + std::sqrt(1 - kept * kept) * rng.normal();
    joint_->place(whitened, row);
    append_row(moved, std::span(row).last(d));
    ratios[lane] = (dot(whitened, whitened) - before) / 2 - ratios[lane];
  }
  const Cell heights = walkers.try_scales(moved);
  for (std::size_t lane = 0; lane < lanes; ++lane) ratios[lane] += heights[lane];
  return ratios;
}

}  // namespace bmod::latent
