// Getting back the unknowns that were eliminated, in the reverse order.
#pragma once

#include "runtime/infer/reduce/enumeration.hpp"
#include "runtime/infer/reduce/enumeration/elimination.hpp"

namespace bmod::enumeration {

// Adds the conditional distribution of each batch, and defines the unknowns that are not a batch themselves.
void add_conditionals(const Elimination& sums, std::span<const Unknown> unknowns, Reduction& reduction);

// The tables are known.
DiscreteMode trace_mode(const Elimination& maxima, std::span<const Unknown> unknowns);

}  // namespace bmod::enumeration
