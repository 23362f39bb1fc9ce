// A mixture of Student t distributions that covers a cloud of points, patch by patch. Short straight patches follow a
// curved ridge, and patches of graded size follow a funnel.
#pragma once

#include "runtime/infer/ellipse.hpp"
#include "stdlib/random.hpp"

namespace bmod {

class Patches {
 public:
  // At most so many. It has none if the rows lie in a plane.
  Patches(std::span<const double> rows, std::size_t dimension, std::size_t most, Rng& rng);

  std::size_t size() const { return shapes_.size(); }
  void blend(const Patches& other, double share);

  void draw(Rng& rng, std::span<double> point);
  double log_density(std::span<const double> point);

  // These two speak of the point whose density was last asked for.
  std::size_t pick_owner(Rng& rng) const;  // in proportion to the patches' shares in it
  double log_share(std::size_t patch) const;

  void step(std::size_t patch, double length, Rng& rng, std::span<double> point);  // a Normal one, of its shape

 private:
  void set(std::span<const double> rows, const std::vector<std::vector<std::uint32_t>>& clusters);
  void weigh();

  std::size_t dimension_, degrees_;
  std::vector<Ellipse> shapes_;
  std::vector<double> shares_, peaks_;  // the peaks are relative to the highest
  double log_highest_ = 0;
  std::vector<double> densities_, z_;
  // A row for each number and a column for each patch, so that all the patches whiten a point together. The factors are
  // their lower triangles, with the reciprocal of the diagonal.
  std::vector<double> centres_, factors_, whitened_;
};

}  // namespace bmod
