// Integrating out unknowns in closed form.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// Integrates out all that is conjugate, within a cost limit; where nothing is, `rest` is the part itself.
// A Gaussian block comes back as definitions that are affine in internal Normal(0, 1) conditionals.
// With `only`, no other unknown is removed.
Reduction collapse_conjugate(const Part& part, std::span<const Expr> only = {}, std::size_t threads = 1);

}  // namespace bmod
