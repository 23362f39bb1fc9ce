// Observing a vector of which some entries are missing.
#pragma once

#include "runtime/script/context.hpp"

namespace bmod {

// `whole` is the observation of one member, gaps and all. Adds what stands for it to the model, and gives its value
// with the gaps as unknowns, which take their name and place from `pattern`.
Expr observe_in_part(const Term& whole, const Unknown& pattern, Key key, Span data, Context& context);

}  // namespace bmod
