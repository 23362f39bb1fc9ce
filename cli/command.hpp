// What the command line asks for.
#pragma once

#include <variant>

#include "runtime/session.hpp"

namespace bmod::cli {

enum ExitStatus : int { all_well = 0, script_error = 1, wrong_usage = 2, unreliable_answer = 3, interrupted = 130 };

struct Command {
  std::vector<std::string> files;    // `-` is standard input
  std::vector<std::string> scripts;  // from -e; they go on from the last file
  SessionOptions session;
  bool json = false;
  std::string draws_directory;
  std::string report_file;
};

// A command, or the status to leave with at once: after help, the version, or a complaint about usage.
std::variant<Command, ExitStatus> parse_command(int argc, const char* const* argv);

ExitStatus run_scripts(const Command& command);

}  // namespace bmod::cli
