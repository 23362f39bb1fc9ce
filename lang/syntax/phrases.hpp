// What the grammar finds: nested stretches of text, each tagged with the rule that matched it.
#pragma once

#include <vector>

#include "lang/syntax/tree.hpp"

namespace bmod::syntax {

enum class Tag : std::uint8_t {
  word,
  number,
  text,
  prefix,
  infix,
  expression,  // a flat list of prefixes, operands, suffixes and infixes
  group,
  list,
  comprehension_tail,
  record,
  labelled,  // a word or a text, then perhaps an expression
  conditional,
  lambda,
  call,
  index,
  field,
  whole_axis,
  given,
  parameters,
  block,
  statement,  // a keyword or an expression first
};

struct Phrase {
  Tag tag;
  Span span;
  std::vector<Phrase> children;
};

using Faults = std::vector<std::exception_ptr>;

// The statement at `position`, which moves past it; nothing at the end of the text. If it adds to `faults`, only the
// phrase's span is of use.
std::optional<Phrase> match_statement(const Source& source, std::size_t& position, Faults& faults);
std::size_t end_of_faulty_statement(std::string_view text, std::size_t start, bool is_in_block);

Expression build_expression(const Phrase& phrase);
void check_distinct_labels(std::span<const Expression> parts);

// The error where `wanted` does not come at `position`. It knows what people type from habit in other languages.
[[noreturn]] void fail_expecting(const Source& source, std::size_t position, std::string_view wanted,
                                 Span opening = {});
[[noreturn]] void fail_nesting(Span place);

}  // namespace bmod::syntax
