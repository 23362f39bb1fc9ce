// Text to statements.
#pragma once

#include <string>
#include <vector>

#include "lang/syntax/tree.hpp"

namespace bmod {

// The text ended inside a statement: more lines could mend it.
struct IncompleteInput : Error {
  explicit IncompleteInput(Error error) : Error(std::move(error)) {}
};

// The text without its byte-order mark. An error if it is too long for a Span.
Source as_script(Source source);

// A statement with faults of syntax is `faulty`, and those after it are read as usual.
std::vector<Statement> parse_recovering(const Source& source);

// All the statements, or the first fault.
std::vector<Statement> parse_whole(const Source& source);

}  // namespace bmod
