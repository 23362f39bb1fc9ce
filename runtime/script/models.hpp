// `model` blocks.
#pragma once

#include "runtime/script/machine/closure.hpp"

namespace bmod {

struct ModelCall {
  std::string name;
  Key key;  // of all that its statements can read
  Home& outside;
  std::vector<Binding> arguments;
  std::vector<std::shared_ptr<const ir::Routine>> statements;

  // Of a model that the user did not write out.
  std::string script;
  std::vector<std::string> shown;  // in place of its declared unknowns
};

// Runs a model's statements, once for each set of arguments.
Value run_model(const ModelCall& call, Context& context);
Value fit_model(const Closure& model, const Arguments& arguments);

std::optional<std::string> script_of_model(const Value& value);

std::vector<Variable> declared_variables(Home& home, Context& context);

}  // namespace bmod
