// The rows of a table of unknowns, named as the user wrote them.
#pragma once

#include "runtime/query/inference.hpp"

namespace bmod {

struct NamedRows {
  std::vector<std::string> names;
  std::vector<Expr> groups;  // a variable each
};

// Of all unknowns if there is no argument, and otherwise of each one: a model, a record, a list or an expression.
NamedRows named_rows(const QuestionCall& call, std::span<const Argument* const> arguments);

std::vector<const Argument*> expressions_asked(const Bound& arguments);  // `e`, and those after it

}  // namespace bmod
