#include "runtime/infer/sample/smooth_surface.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/run.hpp"
#include "runtime/infer/ellipse.hpp"

namespace bmod {

double SmoothSurface::load(std::span<const double> point) {
  constexpr double jitter = 1e-13;
  const std::size_t d = point.size();
  count_work(knots() * knots() / 8);
  loadings_.resize(knots());
  const double* row = factor_.data();
  for (std::size_t i = 0; i < knots(); row += ++i) {
    double squared = 0;
    for (std::size_t k = 0; k < d; ++k) squared += (point[k] - knots_[i * d + k]) * (point[k] - knots_[i * d + k]);
    loadings_[i] = (1 / std::sqrt(1 + squared / (length_ * length_)) - dot({row, i}, loadings_)) / row[i];
  }
  return std::sqrt(std::max(1 - dot(loadings_, loadings_), 0.0) + jitter);
}

SmoothSurface::Guess SmoothSurface::guess(std::span<const double> point) {
  const double sd = load(point);
  return {dot(loadings_, surprises_), sd * std::sqrt(dot(checks_, checks_) / checks_remembered)};
}

double SmoothSurface::learn(std::span<const double> point, double height, bool is_knot) {
  const double sd = load(point), miss = height - dot(loadings_, surprises_);
  if (checks_.size() == checks_remembered) checks_.erase(checks_.begin());
  checks_.push_back(miss / sd);
  if (is_knot) {
    append_row(knots_, point);
    append_row(factor_, loadings_);
    factor_.push_back(sd);
    surprises_.push_back(miss / sd);
  }
  return std::abs(miss);
}

}  // namespace bmod
