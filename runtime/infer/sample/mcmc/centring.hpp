// Coordinates for hierarchies that have no funnel.
//
// Let x ~ Normal(loc, scale), and suppose that all else in the model says of x what exp(pull x - precision x^2 / 2)
// would. Then x given its parents is Normal, and its standard score is independent of them: that score is the
// coordinate. With precision 0 this is the non-centred form, and with a high one the centred form, so each element is
// centred as far as its own data warrant, at each value of the scale. The two numbers for each element are its *guide*.
// Any guide gives the right posterior; a good one makes it easy. (Compare Kleppe 2019, "Dynamically rescaled
// Hamiltonian Monte Carlo".)
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod::mcmc {

struct Centring {
  explicit Centring(const Part& declared);

  // The declared part, with long chains whole, and a score in the place of each unknown that has one. It also mentions
  // `guide`.
  Part part;
  std::vector<Expr> values;  // end to end, those of the declared unknowns
  std::size_t size = 0;      // the guided elements. If there are none, what follows is empty.

  Index coordinates;  // where they are among the free coordinates
  Expr guide;         // all the precisions, and then all the pulls

  // Each score as it would be under `next_guide`, and each other unknown's own node.
  Expr next_guide;
  std::vector<Expr> moved;

  // The guided elements end to end, and the slope by each of all the log density but its own prior.
  std::pair<Expr, Expr> elements_and_slopes() const;

 private:
  Expr elements_, nudge_, nudged_density_;
};

// The guide whose slopes are nearest those seen. A row of `seen` has the elements and then their slopes, and row i is
// from chain i % chains.
std::vector<double> fit_guide(std::span<const double> seen, std::size_t size, std::size_t chains);

}  // namespace bmod::mcmc
