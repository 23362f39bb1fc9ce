// An orthonormal basis of the fields that sum to 0 on each connected part: Haar's. Each region is cut in two, and a
// coordinate is the contrast of its halves. Each has its own wavelength, so a sampler finds them nearly independent.
#pragma once

#include <array>

#include "stdlib/distributions/spatial/places.hpp"

namespace bmod {

class Contrasts {
 public:
  explicit Contrasts(const Neighbours& map);

  std::size_t size() const { return roughness_.size(); }
  Expr field(const Expr& coordinates) const;           // one node, which no gather from it dissolves
  Expr coordinates(const Expr& field) const;           // of its projection
  Expr roughness() const { return Expr(roughness_); }  // the sum of squared differences of each basis vector

 private:
  // One cut of each region. The first halves come before the second halves, so that most levels need no gather.
  struct Level {
    Index parents;  // among the halves of the level above
    Index leaves;   // the halves that are one place
    std::array<std::vector<double>, 2> heights;
  };
  std::vector<Level> levels_;
  std::size_t place_count_;
  Index leaf_places_;  // through all levels
  std::vector<double> roughness_;
};

}  // namespace bmod
