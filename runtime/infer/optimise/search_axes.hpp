// What a model's own algebra says of where along a coordinate there may be a peak.
#pragma once

#include "runtime/infer/unconstrained.hpp"

namespace bmod {

struct SearchAxis {
  std::uint32_t coordinate = 0;
  bool is_bounded = false, may_be_scale = false, is_wavy = false, is_narrow = false;
  std::vector<double> landmarks;  // data that the unknown is measured against, as coordinates
  // Where a peak may be once the others make room: a prior's humps, and the outliers of rows with heavy tails.
  std::vector<double> humps;
};

// Those of the smallest unknowns, and first those with narrow features.
std::vector<SearchAxis> search_axes(const Part& part, const Unconstrained& space);

void append_some(std::span<const double> values, std::size_t most, std::vector<double>& to);  // evenly spread

}  // namespace bmod
