// Where a scale may vanish and other rows can be written off, the density of a location has a spike at each datum. It
// may hold too little mass for any quantile to show it.
#pragma once

#include "runtime/query/belief/belief.hpp"

namespace bmod {

struct Spike {
  double place, density;
};

// The highest first. `spread` is that of the quantity; no spike is taken to be narrower than a sliver of it.
std::vector<Spike> spikes_at_data(const Belief& belief, double spread);

}  // namespace bmod
