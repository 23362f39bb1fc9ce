// The texts that a session runs: scripts, and the files that they `use`.
#pragma once

#include "runtime/script/context.hpp"

namespace bmod {

// Keeps the text, since spans point into it. Paths in it are relative to `directory`.
const Source& add_source(Source source, const std::filesystem::path& directory, Context& context);

// The statements of the file that a `use` names, unless it has been used before.
std::span<const Statement> used_statements(const std::string& shown, const Span& use,
                                           std::set<std::filesystem::path>& used, Context& context);

void use_file(const ir::Step& step, Frame& frame);

}  // namespace bmod
