// Sums and comparisons of the shares of one Dirichlet, whose elements start at `first_column` of an affine form.
#pragma once

#include "runtime/infer/reduce/moments.hpp"

namespace bmod {

// The law of share[1] + share[2].
std::optional<Law> law_of_share_sums(const Affine& form, std::size_t first_column, const Dist& dirichlet);

// The law of something that always has the same sign as share[1] - 2 * share[2].
std::optional<Law> law_of_share_signs(const Affine& form, std::size_t first_column, const Dist& dirichlet);

}  // namespace bmod
