// Gibbs steps for one chain's local unknowns. Each changes the covariance of the data by one outer product, so its
// inverse is kept up to date at the cost of one pass over it.
#pragma once

#include "runtime/infer/sample/latent/algebra/cells.hpp"
#include "runtime/infer/sample/shrinkage/regression.hpp"
#include "runtime/kernel/program.hpp"
#include "stdlib/random.hpp"

namespace bmod::shrinkage {

class ColumnSweep {
 public:
  explicit ColumnSweep(const Regression& regression);

  // Before a run, takes the precision and the pull of its state from one lane of cells. Gives the cell after them.
  const double* load(const double* cell);

  // Moves every local element of the state, and gives the change in its log density.
  double run(std::span<double> state, Rng& rng);

 private:
  void propose(const Local& local, std::span<const double> state, std::size_t first, Rng& rng);
  std::size_t choose(std::size_t column, std::size_t current, std::size_t count, Rng& rng);

  const Regression& regression_;
  Program candidates_;  // one to a lane, for all columns at once
  Index currents_;      // the lane of each element's present value
  const latent::Algebra& algebra_ = latent::algebra();
  std::size_t width_;  // of a row of the precision, with its padding
  latent::Cells precision_, pull_, turned_;
  double gain_ = 0;
};

}  // namespace bmod::shrinkage
