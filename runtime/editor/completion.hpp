// What may be typed at the cursor, in an editor or at the prompt.
#pragma once

#include "runtime/editor/draft.hpp"

namespace bmod::editor {

struct Suggestion {
  // In the order of their likelihood.
  enum class Kind : std::uint8_t { parameter, field, text, file, value, function, keyword, distribution, built_in };

  std::string text;
  Kind kind;
  std::string_view detail, help;
};

// They are not narrowed to what has been typed, since each front end matches in its own way.
struct Suggestions {
  Range typed;  // what one replaces
  std::vector<Suggestion> all;
};

Suggestions suggest(const Draft& draft, std::size_t cursor);

// The entries of the folder that a path has reached. The range is within `path`.
Suggestions suggest_files(std::string_view path, const std::filesystem::path& directory);

}  // namespace bmod::editor
