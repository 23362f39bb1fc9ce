// A triangular map that takes the skew and the curve out of a whitened posterior. Each coordinate is shifted by a
// quadratic in those before it, stretched by them, and skewed. To first order that undoes any cubic in the log density.
#pragma once

#include "runtime/infer/sample/columns.hpp"

namespace bmod {

class Warp {
 public:
  static Eigen::Index coefficient_count(Eigen::Index dimension);

  // Points that were drawn with the densities `log_drawn`, and have the normalised importance `weights`.
  struct Evidence {
    Columns points;
    Column log_drawn, weights;
  };
  // The warp of a Student t that is nearest to the posterior. The heights are exact, so few points are needed.
  static Warp fit(const Evidence& evidence, double degrees);

  Columns apply(const Columns& straight) const;
  Column log_density(const Columns& warped, double degrees) const;  // of the t once warped, but for the t's constant

 private:
  class Terms;
  struct Layer;
  struct Pass;

  explicit Warp(Eigen::VectorXd coefficients) : coefficients_(std::move(coefficients)) {}

  Layer layer(Eigen::Index k, const Terms& terms) const;
  Pass straighten(const Columns& warped, const Terms& terms, double degrees) const;
  Warp stepped(const Pass& pass, const Terms& terms, const Column& shares, const Column& weights) const;

  Eigen::VectorXd coefficients_;  // for each coordinate: of its shift, its log stretch and its skew
};

}  // namespace bmod
