// An orthonormal basis of the fields that sum to 0 on each connected part: Haar's. Each region is cut in two, and a
// coordinate is the contrast of its halves. A place is in about log2(n) of them, so a sparse precision stays sparse,
// and each has its own wavelength, so a sampler finds them nearly independent.
#pragma once

#include "stdlib/distributions/spatial/places.hpp"

namespace bmod {

class Contrasts {
 public:
  explicit Contrasts(const Neighbours& map);

  std::size_t size() const { return roughness_.size(); }
  Expr field(const Expr& coordinates) const;
  Expr coordinates(const Expr& field) const;           // of its projection
  Expr roughness() const { return Expr(roughness_); }  // the sum of squared differences of each basis vector

 private:
  // The regions after one more cut. Each lies above its parent by a multiple of the coordinate of that cut.
  struct Level {
    Index parents, coordinates;
    std::vector<double> multiples;
  };
  std::vector<Level> levels_;
  Index ends_;  // for each place, the region that is it alone: from 1 through all levels, or 0 for an island
  std::vector<double> roughness_;
};

}  // namespace bmod
