// A text that is being typed, and what its names mean.
#pragma once

#include "runtime/editor/symbols.hpp"
#include "runtime/session/interpreter.hpp"
#include "runtime/session/vocabulary.hpp"

namespace bmod::editor {

const std::vector<Topic>& built_in_topics();

// As much as is known. A name in a statement that does not run has a symbol and no value.
struct Meaning {
  const Symbol* symbol = nullptr;
  const DefinedName* elsewhere = nullptr;  // in a file that is used, or earlier at the prompt
  const Topic* built_in = nullptr;
  std::optional<Value> value;
};

class Draft {
 public:
  // `names` are those that a check of the source defined, or a session before it. Paths are relative to `directory`.
  Draft(const Source& source, std::vector<DefinedName> names, std::filesystem::path directory);

  Meaning meaning_of(std::size_t word, std::size_t dots = 0) const;
  Meaning meaning_of(std::string_view name, std::size_t cursor, bool is_called) const;
  // Of the name, call or selection that ends with this token. Of the last two, only the names of the fields are right.
  Meaning owner_ending_at(std::size_t token, std::size_t dots = 0) const;
  std::vector<const Symbol*> members_of(const Symbol* model) const;
  bool is_elsewhere(const DefinedName& defined) const { return defined.span.source != &source; }

  const Source& source;
  const std::filesystem::path directory;
  const Tokens tokens;
  const std::vector<Symbol> symbols;
  const std::vector<DefinedName> names;

 private:
  Meaning meaning_of(const Symbol& symbol) const;
};

}  // namespace bmod::editor
