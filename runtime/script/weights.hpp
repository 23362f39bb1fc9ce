// `observe y ~ distribution, weights=w`
#pragma once

#include "runtime/script/context.hpp"

namespace bmod {

// The weight of each member, where the data have these axes before those of a member's value.
Expr weights_of_members(const ir::Node& weights, const Shape& members, const Passes& passes, Frame& frame);

// Terms that count each member of an observation as often as its weight says.
std::vector<Term> weighted(const Term& observation, const Expr& weights);

}  // namespace bmod
