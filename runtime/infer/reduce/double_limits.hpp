// Half of Gamma(0.001, 1) rounds to 0. Where the data may have no say on such an unknown, that half holds mass, though
// the likelihood at 0 itself is 0 / 0.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// Replaces each such unknown by the nearest value that the likelihood can take. Nothing if there is none.
std::optional<Substitution> kept_within_doubles(const Part& part);

}  // namespace bmod
