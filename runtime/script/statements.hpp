// Running the statements of a script or a model.
#pragma once

#include <filesystem>

#include "lang/values/arguments.hpp"
#include "runtime/script/passes.hpp"

namespace bmod {

// `loops` are the passes of the loops round the statement, where it runs once for all of them.
void execute(const Statement& statement, Scope& scope, const Passes& loops = {});
void execute_loop(const Statement& loop, Scope& scope, const Passes& outer);

// Keeps the text, since spans point into it. Paths in it are relative to `directory`.
const Source& add_source(Source source, const std::filesystem::path& directory, Context& context);
void execute_source(const Source& source, Scope& scope);

void check_assertion(const Statement& statement, Scope& scope);

// The parts from `first` on, as arguments.
Arguments options_of(const Statement& statement, std::size_t first, Scope& scope);

}  // namespace bmod
