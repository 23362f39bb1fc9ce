// A search that only compares heights, and so follows walls, jumps and kinks in any direction.
#pragma once

#include "runtime/infer/optimise/climb.hpp"
#include "stdlib/random.hpp"

namespace bmod {

// Moves `summit` to the highest point seen by an evolution strategy that starts around it.
void evolve(const Surface& surface, Summit& summit, Rng& rng);

}  // namespace bmod
