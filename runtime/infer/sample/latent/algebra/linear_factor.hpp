// The factor of a block to first order in the scales, for when they keep close to one point. Any triangular map from
// noise to effects is sound, and this one costs nothing to move: its numbers are plain, and shared by all the lanes.
#pragma once

#include <algorithm>

#include "runtime/infer/sample/latent/algebra/blocks.hpp"

namespace bmod::latent {

// Where the scales keep to.
struct Neighbourhood {
  std::vector<double> centre, sds;

  // The log of a scale that is known to within a fifth has no long tail towards 0, which a linear factor would hide.
  bool is_narrow() const {
    return std::ranges::all_of(sds, [](double sd) { return sd < 0.2; });
  }
};

class LinearFactor {
 public:
  // One exact factor at these rows of scales gives all the differences.
  static std::vector<double> stencil(const Neighbourhood& around);
  LinearFactor(const Triangle& triangle, Neighbourhood around, const Factor& at_stencil);

  void move_to(std::span<const double> scales, Factor& factor) const;  // which holds no entries then

  // As in Algebra.
  void to_effects(const Factor& factor, const double* noise, double* effects) const;
  void to_noise(const Factor& factor, const double* effects, double* noise) const;
  void solve_lower(const Factor& factor, double* pulls, double* noise) const;

 private:
  const Triangle* triangle_;
  const LinearAlgebra* algebra_;
  Neighbourhood around_;
  Expansion expansion_;
  double log_determinant_ = 0, least_share_;  // at the centre
};

}  // namespace bmod::latent
