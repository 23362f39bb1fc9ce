// `model` blocks.
#pragma once

#include "runtime/script/machine/closure.hpp"

namespace bmod {

// Runs a model's statements, once for each set of arguments.
Value fit_model(const Closure& model, const Arguments& arguments);

std::vector<Variable> declared_variables(Home& home, Context& context);

}  // namespace bmod
