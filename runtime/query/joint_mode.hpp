// The joint mode of a part, whatever its unknowns: by formula, by enumeration, by climbing, or by the last two
// together.
#pragma once

#include "runtime/infer/optimise/modes.hpp"

namespace bmod {

struct JointMode : Maximum {
  Method method = Method::optimization;
};

// For the likelihood, the part's priors are already flat.
JointMode joint_mode(const Part& part, Maximise what, const Settings& settings, std::size_t& gradient_count);

}  // namespace bmod
