// Under a vague prior on the scale of a mixture's part, each datum has a needle, where that part's location meets it.
// Needles keep their mass however thin they grow, and no sampler finds its way in.
#pragma once

#include <functional>

#include "runtime/infer/part.hpp"

namespace bmod {

// Equally weighted `draws` of the part's unknowns are asked for only if it has such a mixture.
std::optional<Diagnostic> doubt_about_lost_needles(const Part& part,
                                                   const std::function<Points(std::size_t count)>& draws);

}  // namespace bmod
