// Text to statements, one at a time, so that those above a fault of syntax can run first.
#pragma once

#include "lang/syntax/tree.hpp"

namespace bmod {

// The text ended inside a statement: more lines could mend it.
struct IncompleteInput : Error {
  explicit IncompleteInput(Error error) : Error(std::move(error)) {}
};

// The text without its byte-order mark. An error if it is too long for a Span.
Source as_script(Source source);

class Parser {
 public:
  explicit Parser(const Source& source) : source_(source) {}

  std::optional<Statement> next();

 private:
  const Source& source_;
  std::size_t position_ = 0;
};

// All the statements, or an error.
std::vector<Statement> parse_whole(const Source& source);

}  // namespace bmod
