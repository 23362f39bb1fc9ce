// Splitting a likelihood whose members take their parameter from different places: `if t <= last then early else late`.
#pragma once

#include "runtime/infer/reduce/conjugate/ledger.hpp"

namespace bmod::conjugate {

// Uses whose product is the original.
struct Branches {
  std::vector<Use> with, without;  // the unknown
};

void split_branches(const Use& use, const Expr& unknown, Branches& branches);

}  // namespace bmod::conjugate
