// What Tab offers.
#pragma once

#include "cli/repl/line_editor.hpp"
#include "runtime/session/interpreter.hpp"

namespace bmod::cli {

// `line` ends at the cursor.
Completions complete(const std::string& line, const std::vector<DefinedName>& names,
                     std::span<const std::string> commands);

}  // namespace bmod::cli
