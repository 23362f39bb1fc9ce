// The call that is being typed, and the parameters of what it calls.
#pragma once

#include "runtime/editor/draft.hpp"

namespace bmod::editor {

struct OpenCall {
  struct Parameter {
    Range range;       // in the signature
    std::string name;  // empty if it cannot be given by name
    bool is_positional = true;
    bool is_given = false;  // by another argument than the one at the cursor
  };

  std::size_t bracket = none;
  std::string signature;
  std::string_view help;
  std::vector<Parameter> parameters;
  std::size_t active = none;  // the parameter that the argument at the cursor is for
};

// The innermost one round the cursor, of a built-in or of the script's own function or model.
std::optional<OpenCall> call_at(const Draft& draft, std::size_t cursor);

}  // namespace bmod::editor
