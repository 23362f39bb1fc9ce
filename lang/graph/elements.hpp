// Looking inside array nodes: which elements of the unknowns each element of an expression uses.
#pragma once

#include "lang/graph/walk.hpp"

namespace bmod {

// gather(e, index), pushed down through elementwise operations, sums, concatenations and products as far as it goes,
// so that the result mentions only what those elements use.
Expr narrow(const Expr& e, const Index& index);

// The sorted elements of `unknown` that any of the roots may use.
Index elements_used(std::span<const Expr> roots, const Expr& unknown);

// What the sorted elements `wanted` of a node take from argument k, or nothing if they may take all of it.
std::optional<Index> taken_from(const Expr& node, std::size_t k, const Index& wanted);
// Those elements, from just what they take.
Expr with_elements(const Expr& node, const Index& wanted, std::vector<Expr> args);

}  // namespace bmod
