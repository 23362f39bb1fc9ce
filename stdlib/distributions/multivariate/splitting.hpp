// A vector of which only some entries are seen, as the distribution of those and that of the others given them.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

struct SplitVector {
  Dist seen, gaps;
};

// For one member of an MvNormal, an MvStudentT or a mixture of such, whose entries `seen` hold `values`.
std::optional<SplitVector> split_vector(const Dist& member, const Index& seen, const Expr& values, const Index& gaps);

}  // namespace bmod
