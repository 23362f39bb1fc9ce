// The outline of an enumeration, for where it is too large for a table of prior times likelihood.
#pragma once

#include "runtime/infer/part.hpp"
#include "runtime/infer/reduce/enumeration/elimination.hpp"

namespace bmod::enumeration {

// `summed` has the unknowns that were summed out.
std::function<std::vector<std::string>()> working(Part summed, const Elimination& elimination);

}  // namespace bmod::enumeration
