// The linear map x = centre + F z under which the posterior of z is as near standard Normal as can be.
// It is fitted to draws and their gradients by Fisher divergence (Seyboldt, Carlson and Carpenter,
// arXiv 2603.18845), which is exact for a Normal posterior from as few draws as there are dimensions.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod::mcmc {

// A row for each draw. Draw i is from chain i % chains.
struct Window {
  std::vector<double> positions, gradients;
  std::size_t chains = 0;
};

class Metric {
 public:
  explicit Metric(std::size_t dimension);                              // the identity
  Metric(std::vector<double> centre, std::span<const double> factor);  // F, row by row

  // `settled` chains have had time to cross the posterior, so their spread is not far below its own.
  Metric refitted(const Window& window, bool settled) const;
  // The mean square of gradient + position, once whitened. It is 0 for a Normal posterior that this fits.
  double misfit(const Window& window) const;

  double conditional_sd(std::size_t coordinate) const;  // with the others held

  // On any number of rows.
  std::vector<double> positions(std::span<const double> whitened) const;
  std::vector<double> gradients(std::span<const double> whitened) const;
  std::vector<double> whitened_positions(std::span<const double> positions) const;
  std::vector<double> whitened_gradients(std::span<const double> gradients) const;

  // The same maps on the graph, for the kernel.
  Expr position(const Expr& whitened) const;
  Expr whitened_gradient(const Expr& gradient) const;

 private:
  struct Factor;
  explicit Metric(std::shared_ptr<const Factor> factor) : factor_(std::move(factor)) {}
  std::shared_ptr<const Factor> factor_;
};

}  // namespace bmod::mcmc
