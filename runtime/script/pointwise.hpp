// Functions that cannot be written on the graph, and so run on numbers at each point: simulators, and those whose
// loops depend on unknowns.
#pragma once

#include "runtime/script/functions.hpp"

namespace bmod {

// Its value is a node that runs the function. It has no gradient.
Value pointwise_call(std::shared_ptr<const Closure> function, const Arguments& arguments);

// A distribution that can only be drawn from.
Value simulator_call(std::shared_ptr<const Closure> function, const Arguments& arguments);

}  // namespace bmod
