// From a `plot` statement to the description of a figure, which the command line draws.
#pragma once

#include <filesystem>

#include "runtime/plot/figure.hpp"
#include "runtime/query/inference.hpp"

namespace bmod {

// Data that an `observe` names.
struct DataPlace {
  ScopeId scope = script_scope;
  std::string name;           // as in Term
  std::vector<Key> elements;  // likewise
};

struct PlotRequest {
  Inference& inference;
  Arguments arguments;                          // the expressions, then the options; a span gives each one's text
  std::function<Value(std::size_t)> replicate;  // `predict` of the argument at this position
  std::function<DataPlace(std::size_t)> place_of;
  std::function<std::string(const Value&)> parameter_of;             // the name of a function's first, if it has one
  std::function<std::filesystem::path(const std::string&)> resolve;  // a path as the script means it
};

// A Figure.
Value make_plot(const PlotRequest& request);

// The plot that suits a queried unknown or distribution, or null if none does. It leaves the provenance and the
// warnings as they were, and extends no run, so no answer depends on whether it was made.
std::shared_ptr<const Figure> illustrate(Inference& inference, const Value& value, const std::string& name);

}  // namespace bmod
