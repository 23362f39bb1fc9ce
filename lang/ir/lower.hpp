// Syntax to IR.
#pragma once

#include "lang/ir/ir.hpp"

namespace bmod::ir {

// A statement of a script, as a routine of one step. One that cannot stand where it does becomes a `faulty` step.
Routine lower(const Statement& statement, NameTable& names);
Routine lower(const Expression& expression, NameTable& names);  // as the one part of that step

}  // namespace bmod::ir
