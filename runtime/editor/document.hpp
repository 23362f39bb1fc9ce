// One version of an open script, checked, with the editor's services in the protocol's JSON.
#pragma once

#include "runtime/editor/draft.hpp"
#include "runtime/editor/positions.hpp"
#include "runtime/editor/quick_check.hpp"

namespace bmod::editor {

// Every call needs a RunScope, always of one Run.
class Document {
 public:
  static constexpr std::size_t most_bytes = 1'000'000;  // a longer script gets a note, and no services

  Document(const std::string& uri, std::string_view text, std::set<std::string>& slow_statements);
  Document(const Document&) = delete;

  std::string diagnostics() const;
  std::string hover(Position position, bool in_markdown) const;
  // One that a dot or a quote set off offers only what belongs there, and so nothing after `1..`.
  std::string completion(Position position, bool is_unasked) const;
  std::string signature_help(Position position) const;
  std::string definition(Position position) const;
  std::string outline(bool is_nested) const;

 private:
  std::string range_json(Range range) const;
  std::string location_json(Range range) const;

  std::string uri_;
  bool is_too_long_;
  Positions positions_;
  Source source_;
  QuickCheck check_;
  Draft draft_;
};

}  // namespace bmod::editor
