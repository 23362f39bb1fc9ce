// Sorting, of known numbers and of unknowns.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

enum class Direction : std::uint8_t { increasing, decreasing };

// For each of `runs` equal runs of x, the flat positions of its first `count` elements in order. Ties keep their
// order, and a run that holds a NaN gives NaNs. Picking by the result is differentiable wherever there is no tie.
Expr sorted_positions(const Expr& x, std::size_t runs, std::size_t count, Direction direction);

}  // namespace bmod
