#include "runtime/infer/sample/latent/algebra/linear_factor.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/infer/ellipse.hpp"

namespace bmod::latent {

std::vector<double> LinearFactor::stencil(const Neighbourhood& around) {
  const std::size_t d = around.centre.size();
  std::vector<double> rows;
  for (std::size_t lane = 0; lane < lanes; ++lane) append_row(rows, around.centre);
  for (std::size_t k = 0; k < d; ++k) {
    rows[(2 * k + 1) * d + k] += around.sds[k];
    rows[(2 * k + 2) * d + k] -= around.sds[k];
  }
  return rows;
}

LinearFactor::LinearFactor(const Triangle& triangle, Neighbourhood around, const Factor& at_stencil)
    : triangle_(&triangle),
      algebra_(&algebra().linear[around.centre.size()]),
      around_(std::move(around)),
      least_share_(at_stencil.pivots.least_share[0]) {
  const std::size_t d = around_.centre.size();
  expansion_.entries.reserve(triangle.entries() * (1 + d));
  expansion_.centres.reserve(triangle.size() * (1 + d));
  for (std::size_t j = 0; j < triangle.size(); ++j) {
    const double* const sds = &at_stencil.entries[triangle.columns.starts[j] * lanes];
    const auto expand = [&](const double* cell, std::vector<double>& terms) {
      terms.push_back(cell[0] * sds[0]);
      for (std::size_t up = 1; up < 2 * d; up += 2)
        terms.push_back((cell[up] * sds[up] - cell[up + 1] * sds[up + 1]) / 2);
    };
    expand(&at_stencil.centre[j * lanes], expansion_.centres);
    expansion_.entries.push_back(sds[0]);
    for (std::size_t up = 1; up < 2 * d; up += 2) expansion_.entries.push_back(std::log(sds[up] / sds[up + 1]) / 2);
    for (std::size_t k = triangle.columns.starts[j] + 1; k < triangle.columns.starts[j + 1]; ++k)
      expand(&at_stencil.entries[k * lanes], expansion_.entries);
    log_determinant_ -= std::log(sds[0]);
  }
}

void LinearFactor::move_to(std::span<const double> scales, Factor& factor) const {
  constexpr double farthest = 6;  // in sds. Beyond it the map stays as it is.
  const std::size_t d = around_.centre.size();
  factor.shifts.resize(d * lanes);
  for (std::size_t i = 0; i < d * lanes; ++i) {
    const std::size_t k = i / lanes;
    const double shift = (scales[i % lanes * d + k] - around_.centre[k]) / around_.sds[k];
    factor.shifts[i] = std::clamp(shift, -farthest, farthest);
  }
  algebra_->log_stretch(*triangle_, expansion_, factor.shifts.data(), factor.pivots.log_determinant);
  for (double& log : factor.pivots.log_determinant) log = log_determinant_ - log;
  factor.pivots.least_share = in_all_lanes(least_share_);
}

void LinearFactor::to_effects(const Factor& factor, const double* noise, double* effects) const {
  algebra_->to_effects(*triangle_, expansion_, factor.shifts.data(), noise, effects);
}

void LinearFactor::to_noise(const Factor& factor, const double* effects, double* noise) const {
  algebra_->to_noise(*triangle_, expansion_, factor.shifts.data(), effects, noise);
}

void LinearFactor::solve_lower(const Factor& factor, double* pulls, double* noise) const {
  algebra_->solve_lower(*triangle_, expansion_, factor.shifts.data(), pulls, noise);
}

}  // namespace bmod::latent
