#include <unistd.h>

#include <csignal>

#include "cli/command.hpp"
#include "lang/interrupt.hpp"

namespace {

// A second Ctrl-C, before the first was noticed, ends the process at once.
void request_interrupt(int /*signal*/) {
  if (bmod::interrupt_requested.exchange(true)) _exit(bmod::cli::interrupted);
}

}  // namespace

int main(int argc, char** argv) {
  struct sigaction on_interrupt {};
  on_interrupt.sa_handler = request_interrupt;
  sigaction(SIGINT, &on_interrupt, nullptr);

  const auto parsed = bmod::cli::parse_command(argc, argv);
  if (const auto* status = std::get_if<bmod::cli::ExitStatus>(&parsed)) return *status;
  return bmod::cli::run_scripts(std::get<bmod::cli::Command>(parsed));
}
