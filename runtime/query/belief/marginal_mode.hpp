// The mode of a continuous quantity that has no closed form.
#pragma once

#include "runtime/query/belief/belief.hpp"

namespace bmod {

// Of a single number, with its error. It is doubted if the density is as high elsewhere.
Expr marginal_mode(const Belief& belief);

}  // namespace bmod
