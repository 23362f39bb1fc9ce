// A long Normal chain enters the model as one unknown, since a wave for each step would cost more than its fit. The
// methods that need its waves get them here.
#pragma once

#include "runtime/model/model.hpp"

namespace bmod {

// Puts waves in the place of each such chain, in the terms and the definitions too, and defines the chains by them.
// False if there is none.
bool cut_into_waves(std::vector<Unknown>& unknowns, std::span<Term> terms,
                    std::vector<std::pair<Expr, Expr>>& definitions);

}  // namespace bmod
