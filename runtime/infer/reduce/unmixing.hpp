// A prior that mixes point masses with a density has neither a gradient nor a list of values. Written as a label and
// an unknown for each part that varies, it has both.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

enum class Unmix : std::uint8_t { point_masses, normals_too };

Reduction unmix_priors(const Part& part, Unmix which = Unmix::point_masses);

bool has_unmixed_priors(const Part& part);

}  // namespace bmod
