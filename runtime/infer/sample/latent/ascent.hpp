// Newton's method for the scales of each walker, with its noise held still.
#pragma once

#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/sample/latent/walkers.hpp"

namespace bmod::latent {

class Ascent {
 public:
  explicit Ascent(std::size_t dimension);

  Cell step(Walkers& walkers);  // gives the height that each has gained

  // Where each is, with the inverse of the curvature that the last step met.
  const std::vector<Ellipse>& shapes() const { return shapes_; }

 private:
  void differentiate(Walkers& walkers);
  std::vector<double> direction(std::size_t lane);

  std::size_t d_;
  std::vector<double> spacings_, slopes_, curvatures_;  // by lane; the last two are in units of the first
  Cell reach_ = in_all_lanes(2);                        // how far a coordinate may move
  std::vector<Ellipse> shapes_;
};

}  // namespace bmod::latent
