// What the command line asks for.
#pragma once

#include <variant>

#include "runtime/session/failure.hpp"

namespace bmod::cli {

enum ExitStatus : int { all_well = 0, script_error = 1, wrong_usage = 2, unreliable_answer = 3, interrupted = 130 };

inline ExitStatus status_of(const Failure& failure) {
  return failure.is_interrupt() ? interrupted : failure.cause == Failure::Cause::usage ? wrong_usage : script_error;
}

struct Command {
  enum class Action : std::uint8_t { run, prompt, batch, help, lsp };
  Action action = Action::run;
  std::vector<std::string> files;    // `-` is standard input
  std::vector<std::string> scripts;  // from -e; they go on from the last file
  InterpreterOptions session;
  bool json = false;
  std::string draws_directory;
  std::string report_file;
  std::string plots_directory;

  // Of a batch, whose files are the script and then the data sets.
  std::string group_column, out_file;
  bool resumes = false;

  std::string topic;
  bool as_markdown = false;
};

// A command, or the status to leave with at once: after help, the version, or a complaint about usage.
std::variant<Command, ExitStatus> parse_command(int argc, const char* const* argv);

ExitStatus run_scripts(const Command& command);
ExitStatus run_prompt(const Command& command);
ExitStatus run_language_server();

}  // namespace bmod::cli
