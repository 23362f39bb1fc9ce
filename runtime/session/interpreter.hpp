// The one door to the runtime: text in, answers out.
#pragma once

#include <filesystem>

#include "lang/base/run.hpp"
#include "lang/syntax/parser.hpp"
#include "runtime/io/files.hpp"
#include "runtime/query/answer.hpp"
#include "runtime/query/draws_csv.hpp"
#include "runtime/script/batch_member.hpp"
#include "runtime/script/inputs.hpp"
#include "runtime/session/export.hpp"
#include "runtime/session/outline.hpp"

namespace bmod {

struct InterpreterOptions {
  // As on the command line. These win over the script's own `set` and `data`.
  std::vector<std::pair<std::string, std::string>> settings;  // {"seed", "2"}, {"method", "mcmc"}
  std::vector<std::string> data_files;                        // FILE or NAME=FILE
  std::vector<DataValue> data;                                // these win over the files
  std::vector<std::string> assignments;                       // NAME=EXPR
  std::size_t threads = 1;
  Depth depth = Depth::answers;
  bool may_write_files = true;
  std::optional<BatchMember> batch_member;
  // Sessions that make up one run share this. The caller tells it of the scripts that it reads, and of the run's end.
  std::shared_ptr<Files> files;
  AnswerExtras extras;
  bool takes_shortcuts = true;  // false runs all loops pass by pass, to test that no answer changes

  // Called as soon as there is one. Spans stay valid while the session lives.
  std::function<void(const Answer&)> on_answer;
  std::function<void(const Diagnostic&)> on_warning;
  std::function<void(const Span& use, const Source& file)> on_use;  // before the file's statements run
};

// A setting or assignment in the options that cannot be used: the caller's fault, and not the script's.
struct UsageError : Error {
  using Error::Error;
};

// A name that the script has defined, for `:model` and completion.
struct DefinedName {
  std::string name;
  std::string role;  // "data", "definition", "unknown" or "function"
  Value value;
  Span span;
};

// A script that is parsed once, for any number of interpreters on any threads. It must outlive them.
struct ParsedScript {
  explicit ParsedScript(Source script);
  ParsedScript(const ParsedScript&) = delete;

  const Source source;
  std::filesystem::path identity;  // of its file
  std::vector<Statement> statements;
};

// Reads FILE or NAME=FILE.
DataValue read_data_option(const std::string& option, Files& files, std::vector<Diagnostic>& warnings);

// Every call needs a RunScope, always of one Run, and so does showing its answers. Sessions in different runs do not
// meet.
class Interpreter {
 public:
  explicit Interpreter(InterpreterOptions options);
  ~Interpreter();

  // Runs statements top to bottom, and throws Error at the first fault, after the answers above it. That holds for a
  // fault of syntax too. But with a fault in a name, and with Depth::shapes, it answers nothing and throws Errors with
  // all of them. Paths in the script are relative to `directory`.
  void run(Source source, const std::filesystem::path& directory);
  void run(const ParsedScript& script, const std::filesystem::path& directory);
  // After a `run` that failed: forgets what the statement at fault had done.
  void recover();
  void supply(const DataValue& data);
  // Takes more settings, data and assignments, and the statements so far follow them. If they cannot, nothing changes.
  void amend(const InterpreterOptions& more);
  void use_threads(std::size_t threads);
  void allow_writing(bool may_write_files);
  void add_to_answers(AnswerExtras extras);
  // Given all that is to be run, refuses a `--set` that no `data` could take, before the costly work.
  void check_assignments(std::span<const Source> scripts) const;
  // Call after the last `run`. Warns of a data file that filled nothing, and refuses a `--set` that no `data` took.
  void finish();

  // As `run`, but by the rules of the prompt. A bare expression is a query. A new definition of a name, or a new
  // `observe` of the same data, replaces the old one and gives a note; all that depends on it follows. A statement that
  // fails or is interrupted leaves the state as it was. Throws IncompleteInput, having run nothing, if more must
  // follow.
  void enter(Source source, const std::filesystem::path& directory,
             const std::function<void(const std::string&)>& on_note);
  // Takes back the last statement that changed the state, and gives its text.
  std::optional<std::string> undo();
  void reset();
  // A script that rebuilds the state. Its paths are relative to `directory`.
  std::string script(const std::filesystem::path& directory, bool with_queries) const;
  std::vector<DefinedName> names() const;

  CellOutline outline(const Source& cell) const;

  // These take the text of one expression. `ask` is `run` for its query; for the others see export.hpp.
  void ask(const std::string& expression);
  Answer draws(const std::string& expression, std::optional<std::size_t> count);
  Answer exported(const std::optional<std::string>& model, ExportGroups groups);

  Files& files() const;
  // Returns how the draws were found.
  Provenance write_draws(const std::filesystem::path& directory);
  std::uint64_t seed() const;
  std::size_t gradient_evaluations() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bmod
