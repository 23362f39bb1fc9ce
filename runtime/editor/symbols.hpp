// The names that a text defines, and where each can be used.
#pragma once

#include "runtime/editor/tokens.hpp"

namespace bmod::editor {

struct Symbol {
  enum class Kind : std::uint8_t { data, unknown, definition, function, model, parameter, index };

  std::string_view name;
  Kind kind = Kind::definition;
  bool is_callable = false;
  std::size_t token = none;
  std::size_t parent = none;  // the function or model that it is in, as a position among the symbols
  Range statement, scope;

  bool is_in_outline() const { return kind != Kind::parameter && kind != Kind::index; }
  std::string_view role() const;
};

// A parent comes before its members. An array that is defined piece by piece is there once.
std::vector<Symbol> symbols_in(const Tokens& tokens);

}  // namespace bmod::editor
