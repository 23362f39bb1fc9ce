// Which elements of an array are the same formula.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

// A key for each element. Two with one key are equal at every value of the unknowns.
std::vector<Key> element_keys(const Expr& e);

}  // namespace bmod
