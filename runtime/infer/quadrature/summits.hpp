// The local maxima of a density, highest first.
#pragma once

#include "runtime/infer/quadrature/nested.hpp"

namespace bmod::quadrature {

std::vector<Summit> summits_of(const Survey& survey);

// In two dimensions: climbs from the best points of a wide scan. There are none if the density has no gradient.
// `is_complete` is cleared if the search was still finding new ones when it stopped.
std::vector<Summit> find_summits(Space& space, bool& is_complete);

}  // namespace bmod::quadrature
