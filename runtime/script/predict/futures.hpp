// Observations that have not been made: `next` and `predict`.
#pragma once

#include "runtime/script/context.hpp"

namespace bmod {

Value next_observation(const ir::Node& call, Frame& frame);
Value prediction(const ir::Node& call, Frame& frame);

// The target drawn again, with known values replaced. With `rows_added`, they go on after the fitted ones instead, and
// only that many rows at the end are drawn.
Value predicted(const ir::Node& target, std::span<const ir::Node> replacements, Span call, Frame& frame,
                std::size_t rows_added = 0);

// `y` or `m.y`, with the script or model that observed it and what it is called there.
struct DataMention {
  const ir::Node& path;
  Home* home;
  std::string name;
  std::vector<Observation> observations;
};
DataMention find_data(const ir::Node& path, Frame& frame);

// An ObservedData, or a model, for the questions that name data.
Value observed_data(const ir::Node& path, Frame& frame);

}  // namespace bmod
