// The mass that a truncation keeps.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

// A point y such that X <= y is the event X < x.
Expr just_below(const Support& support, const Expr& x);

// log P(from < X <= to), as a difference within the tail that the interval lies in.
Expr log_mass_between(const Dist& base, const Expr& from, const Expr& to);

}  // namespace bmod
