// What Tab offers: the editor's suggestions, and the prompt's own commands.
#pragma once

#include "cli/repl/line_editor.hpp"
#include "runtime/session/interpreter.hpp"

namespace bmod::cli {

// `entry` ends at the cursor, and may have earlier lines.
Completions complete(const std::string& entry, std::vector<DefinedName> names, std::span<const std::string> commands);

}  // namespace bmod::cli
