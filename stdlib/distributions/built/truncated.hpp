// The mass that a truncation keeps.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

// log P(from < X <= to), as a difference within the tail that the interval lies in.
Expr log_mass_between(const Dist& base, const Expr& from, const Expr& to);

}  // namespace bmod
