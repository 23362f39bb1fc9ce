// Functions that cannot be written on the graph, and so run on numbers at each point: simulators, and those whose
// loops depend on unknowns.
#pragma once

#include "runtime/script/machine/closure.hpp"

namespace bmod {

// For a simulator, a distribution that can only be drawn from. Otherwise a node that runs the function, and has no
// gradient.
Value call_on_numbers(const Closure& function, const Arguments& arguments);

}  // namespace bmod
