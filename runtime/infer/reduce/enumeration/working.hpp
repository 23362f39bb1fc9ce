// An enumeration as a teacher would show it.
#pragma once

#include "runtime/infer/part.hpp"
#include "runtime/infer/reduce/enumeration/elimination.hpp"

namespace bmod::enumeration {

// The table of prior times likelihood where that is small and holds plain numbers, and otherwise an outline.
// `summed` has the unknowns that were summed out, and the terms that mention them.
std::function<std::vector<std::string>()> working(Part summed, const Elimination& elimination);

}  // namespace bmod::enumeration
