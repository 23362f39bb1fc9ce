// The maximum over a few unknowns, with many Normal effects integrated out.
#pragma once

#include "lang/graph/walk.hpp"
#include "runtime/infer/optimise/modes.hpp"

namespace bmod {

// Gives values only for the unknowns that are not `integrated`. Nothing if the part is no such model.
std::optional<Maximum> maximise_over_scales(const Part& part, const UnknownSet& integrated, Maximise what,
                                            const Settings& settings, std::size_t& gradient_count);

}  // namespace bmod
