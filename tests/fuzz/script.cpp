// Any text must be checked or refused, never crash. Work that takes long is interrupted, as a user would.
#include <sys/time.h>

#include <csignal>
#include <cstdint>

#include "lang/interrupt.hpp"
#include "runtime/interpreter.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  // Files are the business of the other targets.
  if (text.find("read") != std::string::npos || text.find("use") != std::string::npos) return -1;
  bmod::interrupt_requested = false;
  std::signal(SIGVTALRM, [](int) { bmod::interrupt_requested = true; });
  const itimerval patience{{}, {0, 100'000}};
  setitimer(ITIMER_VIRTUAL, &patience, nullptr);
  try {
    bmod::Interpreter({.checking_only = true, .may_write_files = false}).run({"fuzz", text}, ".");
  } catch (const bmod::Error&) {
  } catch (const bmod::Interrupted&) {
  }
  return 0;
}
