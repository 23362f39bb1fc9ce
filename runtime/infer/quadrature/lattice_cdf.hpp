// The chance that a smooth quantity is below a bound, from the nodes of a lattice alone. Along each row the weights
// are a sum of sinc functions, which is integrated up to where the quantity crosses the bound (Stenger, 1993).
#pragma once

#include "runtime/infer/quadrature/lattice.hpp"

namespace bmod::quadrature {

class LatticeCdf {
 public:
  // A quantity that has been evaluated at the nodes.
  struct Quantity {
    std::vector<double> values;
    std::size_t axis = 0;  // along which it changes most
    double error = 0;      // the weight where it is rough or turns back, and what the sinc functions miss
  };

  explicit LatticeCdf(const Lattice& lattice);

  Quantity quantity(std::vector<double> values, const std::vector<bool>& rough) const;
  Sum below(const Quantity& quantity, double bound) const;

 private:
  struct Row {
    int position;  // across the rows
    Index nodes;
    std::vector<double> weights, cumulative;
    double total = 0;
    double ripple = 0;  // the sum with alternate signs: what is too sharp for the sinc functions
  };
  static Sum below(const Row& row, std::span<const double> values, double bound);

  const Lattice& lattice_;
  std::array<std::vector<Row>, 2> rows_;  // by the axis that they run along
};

}  // namespace bmod::quadrature
