// Text to statements, one at a time, so that those above a fault of syntax can run first.
#pragma once

#include "lang/syntax/tree.hpp"

namespace bmod {

// The text ended inside a statement: more lines could mend it.
struct IncompleteInput : Error {
  explicit IncompleteInput(Error error) : Error(std::move(error)) {}
};

class Parser {
 public:
  explicit Parser(const Source& source) : source_(source) {}

  std::optional<Statement> next();

 private:
  const Source& source_;
  std::size_t position_ = 0;
};

}  // namespace bmod
