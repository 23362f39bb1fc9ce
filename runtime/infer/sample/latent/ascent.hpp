// Newton's method for the scales, from another start in each lane.
#pragma once

#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/sample/latent/algebra/cells.hpp"
#include "runtime/infer/sample/latent/structure/structure.hpp"

namespace bmod::latent {

// Scales are a row for each lane.
class Climbers {
 public:
  virtual ~Climbers() = default;

  virtual const std::vector<double>& scales() const = 0;
  virtual Cell height() const = 0;
  // Gives the height of a trial, which `accept` makes the state in some lanes.
  virtual Cell try_scales(std::span<const double> scales) = 0;
  virtual void accept(const Cell& is_accepted) = 0;
};

// Climbers that start apart can show a second mode. Half of these come from the priors.
std::vector<double> far_starts(const Structure& structure, Rng& rng);

class Ascent {
 public:
  explicit Ascent(std::size_t dimension);

  Cell step(Climbers& climbers);  // gives the height that each has gained

  // Where each is, with the inverse of the curvature that the last step met.
  const std::vector<Ellipse>& shapes() const { return shapes_; }

 private:
  void differentiate(Climbers& climbers);
  std::vector<double> direction(std::size_t lane);

  std::size_t d_;
  std::vector<double> spacings_, slopes_, curvatures_;  // by lane; the last two are in units of the first
  Cell reach_ = in_all_lanes(2);                        // how far a coordinate may move
  std::vector<Ellipse> shapes_;
};

}  // namespace bmod::latent
