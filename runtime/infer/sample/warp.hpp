// A triangular map that takes the skew and the curve out of a whitened posterior. Each coordinate is shifted by a
// quadratic in those before it, stretched by them, and skewed. To first order that undoes any cubic in the log density.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace bmod {

class Warp {
 public:
  explicit Warp(std::size_t dimension);  // leaves every point where it is

  static std::size_t coefficient_count(std::size_t dimension);

  // Points that were drawn with the densities `log_drawn`, and have the normalised importance `weights`.
  struct Evidence {
    std::span<const double> points, log_drawn, weights;
  };
  // The warp of a Student t that is nearest to the posterior. The heights are exact, so few points are needed.
  static std::optional<Warp> fit(const Evidence& evidence, std::size_t dimension, double degrees);

  // Each gives the log of the volume by which `straighten` grows the warped point's surroundings.
  double straighten(std::span<const double> warped, std::span<double> straight);
  double apply(std::span<const double> straight, std::span<double> warped);

 private:
  struct Layer {
    double shift = 0, shrink = 1, skew = 0;
  };

  void set_coefficients(std::vector<double> coefficients);
  const Layer& enter(std::size_t k);
  void take_in(std::size_t k, double warped);
  double log_density(std::span<const double> warped, double degrees, std::span<double> slopes);
  std::vector<double> stepped(std::span<const double> scores, std::span<const double> shares,
                              std::span<const double> weights) const;

  std::size_t dimension_;
  std::vector<double> coefficients_;  // for each coordinate: of its shift, its log stretch and its skew
  // What the coordinates so far offer to the later ones. Each begins with 1.
  std::vector<double> shift_terms_, stretch_terms_;
  std::vector<Layer> layers_;  // at the last point
  std::vector<double> straight_;
};

}  // namespace bmod
