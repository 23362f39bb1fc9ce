// A libFuzzer target: any text is run or refused, and never crashes. A script that passes the check is then answered.
#include <sys/time.h>

#include <csignal>
#include <cstdlib>

#include "lang/base/run.hpp"
#include "runtime/session/interpreter.hpp"

namespace {

bool is_running_script = false;
bmod::Run fuzzing;

// Work that takes long is interrupted, as a user would. Work that does not heed that meets the fuzzer's timeout.
bool runs(const std::string& text, bool only_checks) {
  constexpr itimerval patience{{}, {0, 40'000}};
  std::signal(SIGVTALRM, [](int) { fuzzing.cancel(); });
  setitimer(ITIMER_VIRTUAL, &patience, nullptr);
  fuzzing.resume();
  bmod::Run run(&fuzzing);
  const bmod::RunScope scope(run);
  try {
    bmod::Interpreter({.depth = only_checks ? bmod::Depth::shapes : bmod::Depth::answers, .may_write_files = false})
        .run({"fuzz", text}, ".");
    return true;
  } catch (const bmod::Error&) {
  } catch (const bmod::Interrupted&) {
  } catch (const std::bad_alloc&) {
  }
  return false;
}

}  // namespace

// A machine with little memory. The sanitizer's own `new` would end the process instead of throwing.
void* operator new(std::size_t bytes) {
  constexpr std::size_t most_bytes = 16 << 20;
  void* memory = bytes <= most_bytes || !is_running_script ? std::malloc(bytes) : nullptr;
  return memory != nullptr ? memory : throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
extern "C" const char* __asan_default_options() { return "alloc_dealloc_mismatch=0"; }

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string text(data, size);
  // Files are the business of the other targets.
  if (text.find("read") != std::string::npos || text.find("use") != std::string::npos) return -1;
  is_running_script = true;
  if (runs(text, true)) runs(text, false);
  is_running_script = false;
  return 0;
}
