// A regression that can write rows off, as outliers or as another part of a mixture, may have a peak for each line that
// runs through some of them. No single coordinate leads from one such peak to the next.
#pragma once

#include "runtime/infer/optimise/leads.hpp"

namespace bmod {

// The best few of many points that each fit a few rows exactly, among them a row that the summit fits badly.
std::vector<double> fits_to_few_rows(const Landscape& landscape, const Summit& summit);

}  // namespace bmod
