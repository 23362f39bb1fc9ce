// `model` blocks.
#pragma once

#include "runtime/script/scope.hpp"

namespace bmod {

// A model's fit or, if it takes arguments, the function that makes a fit for each call.
Value make_model(const Statement& statement, Scope& scope);

std::vector<Variable> declared_variables(Scope& scope);

}  // namespace bmod
