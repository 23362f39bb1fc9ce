// A vector of which only some entries are seen, as the distribution of those and that of the others given them.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

// Of one member of an MvNormal, an MvStudentT or a mixture of such. Any other has none.
std::optional<Dist> marginal_of(const Dist& member, const Index& entries);

// Of a member that has marginals, whose entries `seen` hold `values`.
Dist gaps_given_entries(const Dist& member, const Index& seen, const Expr& values, const Index& gaps);

}  // namespace bmod
