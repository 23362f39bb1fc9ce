// From a `plot` statement to the description of a figure, which the command line draws.
#pragma once

#include <filesystem>

#include "runtime/query/inference.hpp"

namespace bmod {

struct PlotRequest {
  Inference& inference;
  Arguments arguments;                          // the expressions, then the options; a span gives each one's text
  std::function<Value(std::size_t)> replicate;  // `predict` of the argument at this position
  std::function<std::filesystem::path(const std::string&)> resolve;  // a path as the script means it
};

// A Figure.
Value make_plot(const PlotRequest& request);

}  // namespace bmod
