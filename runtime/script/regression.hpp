// `regression` and `design`: the forms that read a formula.
#pragma once

#include "runtime/script/context.hpp"

namespace bmod {

Value regression_form(const ir::Node& call, Frame& frame);
Value design_form(const ir::Node& call, Frame& frame);

constexpr std::string_view design_signature = "design(formula, d, base=)";

// If the expression is a regression: a script that gives the same model.
std::optional<std::string> script_of_regression(const ir::Node& expression, Frame& frame);

}  // namespace bmod
