// The statements that give answers.
#pragma once

#include "runtime/script/scope.hpp"

namespace bmod {

// Where no answers are wanted, a query only defines its name.
void query_statement(const Statement& statement, Scope& scope);
void explain_statement(const Statement& statement, Scope& scope);
void plot_statement(const Statement& statement, Scope& scope);

}  // namespace bmod
