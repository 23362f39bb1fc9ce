// Running the statements of a script or a model.
#pragma once

#include "lang/values/arguments.hpp"
#include "runtime/script/passes.hpp"

namespace bmod {

// `loops` are the passes of the loops round the statement, where it runs once for all of them.
void execute(const Statement& statement, Scope& scope, const Passes& loops = {});
void execute_loop(const Statement& loop, Scope& scope, const Passes& outer);

void check_assertion(const Statement& statement, Scope& scope);

// The parts from `first` on, as arguments.
Arguments options_of(const Statement& statement, std::size_t first, Scope& scope);

}  // namespace bmod
