// From a `plot` statement to the description of a figure, which the command line draws.
#pragma once

#include <filesystem>

#include "runtime/plot/figure.hpp"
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

// The plot that suits a queried unknown or distribution, or null if none does. It leaves the provenance and the
// warnings as they were, and extends no run, so no answer depends on whether it was made.
std::shared_ptr<const Figure> illustrate(Inference& inference, const Value& value, const std::string& name);

}  // namespace bmod
