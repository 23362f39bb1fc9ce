// Where other rows can be written off, the density of a location has a spike at each datum. It may hold too little mass
// for any quantile to show it.
#pragma once

#include "runtime/query/belief/belief.hpp"

namespace bmod {

struct Spike {
  double place, density, error;
};

// Those that rise above a density, the highest first.
std::vector<Spike> spikes_at_data(const Belief& belief, double least_density);

}  // namespace bmod
