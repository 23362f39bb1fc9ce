// The local maxima of a density, highest first.
#pragma once

#include "runtime/infer/quadrature/nested.hpp"

namespace bmod::quadrature {

struct Summits {
  std::vector<Summit> all;
  bool is_complete = true;  // the search had stopped finding new ones
  bool has_dips = false;    // narrow ones, on a line through the highest
};

Summits summits_of(const Survey& survey);

// In two dimensions: climbs from the best points of a wide scan. There are none if the density has no gradient.
Summits find_summits(Space& space);

}  // namespace bmod::quadrature
