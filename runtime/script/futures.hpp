// Observations that have not been made: `next` and `predict`.
#pragma once

#include "runtime/script/observe.hpp"

namespace bmod {

Value next_observation(const Expression& call, Scope& scope);
Value prediction(const Expression& call, Scope& scope);

// `y` or `m.y` as the scope that observed it, and what it is called there.
struct DataMention {
  Scope* home;
  Expression path;
  std::string name;
  std::vector<const Observation*> observations;
};
DataMention find_data(const Expression& expression, Scope& scope);

// An ObservedData, or a model, for the questions that name data.
Value observed_data(const Expression& expression, Scope& scope);

}  // namespace bmod
