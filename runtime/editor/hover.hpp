// What to say of the name under the pointer.
#pragma once

#include "runtime/editor/draft.hpp"

namespace bmod::editor {

struct Hover {
  Range range;
  std::string code;  // all that comes from the user is here, to be shown as it is
  std::string help;  // Markdown
};

// For a built-in, its entry in the manual. For a name, its definition, shape and labels, but never its numbers: those
// of a check may be stand-ins.
std::optional<Hover> hover_at(const Draft& draft, std::size_t cursor);

}  // namespace bmod::editor
