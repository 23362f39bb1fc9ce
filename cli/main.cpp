#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <thread>

#include "cli/batch/ranks.hpp"
#include "cli/help.hpp"
#include "runtime/render/text_output.hpp"

namespace {

using namespace bmod;
using namespace bmod::cli;

Run command_run;  // only the handler of Ctrl-C needs it to be here

// If Ctrl-C has gone unnoticed for a while, another ends the process at once.
void request_interrupt(int /*signal*/) {
  static std::atomic<std::time_t> first{0};
  const std::time_t now = std::time(nullptr);
  if (!command_run.cancel()) first = now;
  if (now - first > 1) _exit(interrupted);
}

// A closed pipe, or a file past its size limit, is then an error of the write, which is reported.
void handle_signals() {
  struct sigaction on_interrupt {};
  on_interrupt.sa_handler = request_interrupt;
  sigaction(SIGINT, &on_interrupt, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

// Arrays of draws come and go. Left to itself, malloc hands each back and then pays for its pages again. Its
// fast bins scatter the nodes of a large graph, and are slow to merge. Each arena reserves 64 MB, and threads that only
// lend a stack need none of their own.
void tune_malloc() {
  mallopt(M_MXFAST, 0);
  mallopt(M_ARENA_MAX, static_cast<int>(std::thread::hardware_concurrency()) + 1);
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

ExitStatus obey(const Command& command, char** argv) {
  switch (command.action) {
    case Command::Action::run: return run_scripts(command);
    case Command::Action::prompt: return run_prompt(command);
    case Command::Action::lsp: return run_language_server();
    case Command::Action::batch: {
      hand_over_if_under_mpi(argv);
      Ranks alone;
      return run_batch(command, alone);
    }
    default:
      std::fputs((command.as_markdown ? reference_page(command.topic) : help_text(command.topic)).c_str(), stdout);
      return all_well;
  }
}

// Output that was lost must not pass for success, whichever command wrote it.
ExitStatus after_flushing(ExitStatus status) {
  const bool is_written = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
  if (is_written || (status != all_well && status != unreliable_answer)) return status;
  const Diagnostic lost{"the output could not be written", "is the disk full, or the pipe closed?"};
  std::fputs(diagnostic_text(lost, Tone::error, Terminal::of(stderr)).c_str(), stderr);
  return script_error;
}

}  // namespace

int main(int argc, char** argv) {
  const RunScope scope(command_run);
  handle_signals();
  tune_malloc();
  const auto parsed = parse_command(argc, argv);
  if (const auto* status = std::get_if<ExitStatus>(&parsed)) return after_flushing(*status);
  ExitStatus status = all_well;
  const std::optional<Failure> failure = failure_of([&] { status = obey(std::get<Command>(parsed), argv); });
  if (failure) std::fputs(diagnostic_text(failure->diagnostic, Tone::error, Terminal::of(stderr)).c_str(), stderr);
  return after_flushing(failure ? status_of(*failure) : status);
}
