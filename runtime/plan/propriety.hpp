// A posterior may fall off round its mode, as far as any method looks, and still have no finite integral.
#pragma once

#include "runtime/plan/fit.hpp"

namespace bmod {

std::optional<Diagnostic> improper_posterior_doubt(const Fit& fit, Key seed);

}  // namespace bmod
