#include "lang/base/run.hpp"

#include <utility>

namespace bmod {
namespace {

constinit thread_local Run* current_run = nullptr;
constinit thread_local std::uint64_t unreported_work = 0;  // kept apart, since adding to an atomic is slow

void switch_to(Run* run) {
  if (current_run != nullptr) current_run->work += unreported_work;
  unreported_work = 0;
  current_run = run;
}

Run& unscoped_run() {
  static Run run;
  return run;
}

}  // namespace

std::atomic<bool> interrupt_requested{false};

Run& Run::current() { return current_run != nullptr ? *current_run : unscoped_run(); }

RunScope::RunScope(Run& run) : before_(current_run) { switch_to(&run); }
RunScope::~RunScope() { switch_to(before_); }

void poll_interrupt() {
  Run& run = Run::current();
  if (run.is_cancelled() || interrupt_requested) throw Interrupted{};
  if (run.deadline.is_set()) run.deadline.enforce();
}

void count_work(std::uint64_t operations) { unreported_work += operations; }
std::uint64_t work_done() { return Run::current().work + unreported_work; }

}  // namespace bmod
