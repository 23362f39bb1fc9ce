// The Normal distribution that stands in for the effects given the scales. Quadratic pieces enter it exactly, and each
// curved row as a site: pull * predictor - weight * predictor² / 2.
#pragma once

#include "runtime/infer/sample/latent/structure/structure.hpp"

namespace bmod::latent {

// Minus its gradient is P (effects, 1). An entry of P is a sum of cells here, each a number times one of a few
// functions of the scales, so the rows of the data are summed once and not at each value of the scales.
struct Precision {
  struct Place {
    std::uint32_t row, column, multiplier;  // row <= column, and the last column is that of the 1
    bool operator==(const Place&) const = default;
  };

  // Nothing if the rows are too dense.
  static std::optional<Precision> of(const Structure& structure);

  // Lets each site follow the scales: it gains a term for each of these functions of them.
  void add_drift(const Expr& shifts);
  // The weights of the curved rows and then their pulls; then the same for each term of the drift.
  void set_sites(std::span<const double> sites);

  std::size_t size = 0;
  std::vector<Place> places;
  std::vector<double> numbers;  // one for each place
  Expr multipliers;

  struct Share {
    std::uint32_t place, site;  // a site's weight, or after all those its pull
    double factor;
  };
  std::vector<Share> shares;
  std::vector<double> without_sites;
  std::size_t sites = 0;
  Index drifting;  // for each place that a site shares in, the first of its places in the drift
};

}  // namespace bmod::latent
