// Medians and central intervals of the elements of a subject.
#pragma once

#include "runtime/plot/subject.hpp"

namespace bmod {

struct Intervals {
  std::vector<double> median;
  std::vector<std::vector<double>> low, high;  // for each level
};

// Known values are their own medians.
Intervals intervals_of(const Subject& subject, const Index& elements, std::span<const double> levels, Figure& figure);

}  // namespace bmod
