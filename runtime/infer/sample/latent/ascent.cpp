#include "runtime/infer/sample/latent/ascent.hpp"

#include <algorithm>
#include <cmath>

#include "lang/numeric/dense.hpp"
#include "runtime/infer/prior_draws.hpp"

namespace bmod::latent {

std::vector<double> far_starts(const Structure& structure, Rng& rng) {
  constexpr double farthest_start = 12;
  std::vector<double> starts(lanes * structure.scales.size());
  for (double& x : starts) x = 4 * (rng.uniform() - 0.5);
  const Unconstrained space(structure.scale_priors);
  const std::vector<double> drawn = PriorDraws(structure.scale_priors, space).draw(lanes / 2, rng);
  for (std::size_t i = 0; i < drawn.size(); ++i) {
    if (std::abs(drawn[i]) < farthest_start) starts[i] = drawn[i];
  }
  return starts;
}

Ascent::Ascent(std::size_t dimension)
    : d_(dimension), spacings_(lanes * d_, 0.01), slopes_(lanes * d_), curvatures_(lanes * d_ * d_), shapes_(lanes) {}

void Ascent::differentiate(Climbers& climbers) {
  const Cell here = climbers.height();
  const auto rise = [&](std::initializer_list<std::size_t> axes, double sign) {
    std::vector<double> moved = climbers.scales();
    for (const std::size_t axis : axes) {
      for (std::size_t i = axis; i < moved.size(); i += d_) moved[i] += sign * spacings_[i];
    }
    Cell change = climbers.try_scales(moved);
    for (std::size_t lane = 0; lane < lanes; ++lane)
      change[lane] = std::isfinite(change[lane] - here[lane]) ? change[lane] - here[lane] : -1;
    return change;
  };
  std::vector<Cell> ups;
  for (std::size_t j = 0; j < d_; ++j) {
    const Cell up = ups.emplace_back(rise({j}, 1)), down = rise({j}, -1);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      slopes_[lane * d_ + j] = (up[lane] - down[lane]) / 2;
      curvatures_[(lane * d_ + j) * d_ + j] = -up[lane] - down[lane];
    }
    for (std::size_t k = 0; k < j; ++k) {
      const Cell both = rise({j, k}, 1);
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        curvatures_[(lane * d_ + j) * d_ + k] = curvatures_[(lane * d_ + k) * d_ + j] =
            up[lane] + ups[k][lane] - both[lane];
      }
    }
  }
}

// A curvature of the wrong sign is turned round, and one that is too slight is raised to keep the step within reach.
std::vector<double> Ascent::direction(std::size_t lane) {
  const std::span<double> spacings = std::span(spacings_).subspan(lane * d_, d_);
  const std::span<const double> curvatures = row_of(curvatures_, d_ * d_, lane);
  const dense::Spectrum spectrum = dense::spectrum(curvatures, d_);
  std::vector<double> step(d_), covariance(d_ * d_), axis(d_);
  for (std::size_t k = 0; k < d_; ++k) {
    double slope = 0, length = 0;
    for (std::size_t j = 0; j < d_; ++j) {
      slope += spectrum.vectors[j * d_ + k] * slopes_[lane * d_ + j];
      axis[j] = spectrum.vectors[j * d_ + k] * spacings[j];
      length = std::max(length, std::abs(axis[j]) / reach_[lane]);
    }
    const double curvature = std::max(std::abs(spectrum.values[k]), length * length);
    add_scaled(step, slope / std::max(curvature, std::abs(slope) * length), axis);
    for (std::size_t j = 0; j < d_; ++j)
      add_scaled(std::span(covariance).subspan(j * d_, d_), axis[j] / curvature, axis);
  }
  if (std::vector<double> factor = cholesky_factor(std::move(covariance), d_); !factor.empty())
    shapes_[lane].factor = std::move(factor);
  constexpr double share_of_sd = 0.02, least_spacing = 1e-4;
  for (std::size_t j = 0; j < d_; ++j) {
    const double sd = spacings[j] / std::sqrt(std::abs(curvatures[j * d_ + j]));
    spacings[j] = std::clamp(share_of_sd * sd, least_spacing, share_of_sd * reach_[lane]);
  }
  return step;
}

Cell Ascent::step(Climbers& climbers) {
  constexpr int most_trials = 5;
  differentiate(climbers);
  const std::vector<double> from = climbers.scales();
  std::vector<double> steps, moved(from.size());
  for (std::size_t lane = 0; lane < lanes; ++lane) append_row(steps, direction(lane));

  // A lane shortens its step until it gains, or else lengthens it for as long as it does.
  Cell lengths = in_all_lanes(1), gains{}, taken{};
  for (int trial = 0; trial < most_trials && std::ranges::count(lengths, 0) < std::ssize(lengths); ++trial) {
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i] = from[i] + lengths[i / d_] * steps[i];
    const Cell now = climbers.height(), then = climbers.try_scales(moved);
    Cell is_better{};
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      if (lengths[lane] > 0 && then[lane] > now[lane]) {
        is_better[lane] = 1;
        gains[lane] += then[lane] - now[lane];
        taken[lane] = lengths[lane];
        lengths[lane] *= lengths[lane] >= 1 && lengths[lane] < 4 && then[lane] > now[lane] + 1 ? 2 : 0;
      } else {
        lengths[lane] *= taken[lane] > 0 || then[lane] > now[lane] - 0.01 ? 0 : 0.25;
      }
    }
    climbers.accept(is_better);
  }
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const std::span<const double> now = row_of(climbers.scales(), d_, lane);
    shapes_[lane].centre.assign(now.begin(), now.end());
    double farthest = 0;
    for (const double x : row_of(steps, d_, lane)) farthest = std::max(farthest, taken[lane] * std::abs(x));
    reach_[lane] = std::max(2.0, farthest);
  }
  return gains;
}

}  // namespace bmod::latent
