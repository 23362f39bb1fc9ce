// `bmod check` for a script that is being typed: a statement that would be slow is passed over, with a note.
#pragma once

#include <set>

#include "runtime/session/interpreter.hpp"

namespace bmod {
struct Context;
}

namespace bmod::editor {

struct Remark {
  enum class Severity : std::uint8_t { error = 1, warning, unchecked, unsupplied };  // the protocol's four, in order

  Severity severity;
  Diagnostic diagnostic;  // its span may lie in another file, or nowhere
  Span statement;         // of the script itself, that led to it
};

// It needs a RunScope. The spans and values that it gives point into it, and into the source.
class QuickCheck {
 public:
  // `slow` holds the statements that ran out of time in the last check. They get less of it now, and the set is
  // renewed.
  QuickCheck(const Source& source, const std::filesystem::path& directory, std::set<std::string>& slow);
  ~QuickCheck();

  std::vector<Remark> remarks;
  std::vector<DefinedName> names;

 private:
  void check(const Source& source);
  void attempt(const Statement& statement, const std::function<void()>& run);
  void name_columns(const Statement& statement, const std::filesystem::path& file);

  std::unique_ptr<Context> context_;
  std::set<std::string> slow_before_, slow_;
  double seconds_left_;
};

}  // namespace bmod::editor
