// The texts that a session runs: scripts, and the files that they `use`.
#pragma once

#include <filesystem>

#include "runtime/script/scope.hpp"

namespace bmod {

// Keeps the text, since spans point into it. Paths in it are relative to `directory`.
const Source& add_source(Source source, const std::filesystem::path& directory, Context& context);

// Parses as it goes, so that the statements above a fault of syntax run. `on_done` is told of each that has run.
void execute_source(const Source& source, Scope& scope, const std::function<void(const Statement&)>& on_done = nullptr);

void use_file(const Statement& statement, Scope& scope);

}  // namespace bmod
