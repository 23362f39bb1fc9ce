// Gibbs steps for one chain's local unknowns. Each changes the covariance of the data by one outer product, so its
// inverse is kept up to date at the cost of one pass over it.
#pragma once

#include "runtime/infer/sample/shrinkage/regression.hpp"
#include "runtime/kernel/program.hpp"
#include "stdlib/random.hpp"

namespace bmod::shrinkage {

class ColumnSweep {
 public:
  explicit ColumnSweep(const Regression& regression);

  // To be filled with those of the state before a run.
  std::vector<double> precision, pull;

  // Moves every local element of the state, and gives the change in its log density.
  double run(std::span<double> state, Rng& rng);

 private:
  void propose(const Local& local, std::span<const double> state, std::size_t first, Rng& rng);
  std::size_t choose(std::size_t column, std::size_t current, std::size_t count, Rng& rng);

  const Regression& regression_;
  Program candidates_;  // one to a lane, for all columns at once
  Index currents_;      // the lane of each element's present value
  std::vector<double> turned_;
  double gain_ = 0;
};

}  // namespace bmod::shrinkage
