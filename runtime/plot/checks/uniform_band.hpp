// How far the distribution function of uniform numbers may stray from the diagonal. The band holds all of the curve
// with the given probability, and every point is as likely as another to leave it.
#pragma once

#include "runtime/plot/figure.hpp"

namespace bmod {

class UniformBand {
 public:
  UniformBand(std::size_t count, double level);

  // These are differences from the diagonal. `scale` widens the band.
  Mark region(double scale = 1) const;
  void trace(std::span<const double> values, Mark& line) const;

  // Of the chance that `count` uniform numbers stray as far as these: "= 0.42 ± 0.01".
  std::string tail_text(std::span<const double> values) const;

 private:
  std::vector<std::size_t> counts_below(std::span<const double> values) const;
  double least_tail(std::span<const std::size_t> counts) const;

  std::size_t count_;
  std::vector<double> grid_;
  std::vector<std::vector<double>> tails_;  // at each point of the grid, the smaller binomial tail of each count
  std::vector<double> simulated_;           // values of least_tail, in order
  double threshold_;
};

}  // namespace bmod
