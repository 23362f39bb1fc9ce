#include "lang/base/run.hpp"

#include <stdexcept>

#include "lang/base/allowance.hpp"
#include "lang/base/pulse.hpp"

namespace bmod {
namespace {

constinit thread_local Run* current_run = nullptr;
constinit thread_local std::uint64_t unreported_work = 0;  // kept apart, since adding to an atomic is slow
constinit thread_local std::uint64_t work_since_clock = 0;

void switch_to(Run* run) {
  if (current_run != nullptr) current_run->work += unreported_work;
  unreported_work = 0;
  current_run = run;
}

}  // namespace

Run& Run::current() {
  if (current_run == nullptr) throw std::logic_error("this thread is in no RunScope");
  return *current_run;
}

RunScope::RunScope(Run& run) : before_(current_run) { switch_to(&run); }
RunScope::~RunScope() { switch_to(before_); }

void poll_interrupt() {
  if (current_run == nullptr) return;
  if (current_run->is_cancelled()) throw Interrupted{};
  if (allowance_in_force != nullptr) allowance_in_force->check_time();
  // Reading the clock costs as much as a small program, so it waits for some work, or for some polls.
  constexpr std::uint64_t work_of_a_poll = 1000, between_clocks = 32'000;
  if ((work_since_clock += work_of_a_poll) < between_clocks) return;
  work_since_clock = 0;
  Pulse::beat_if_due();
  if (current_run->deadline.is_set()) current_run->deadline.enforce();
}

void for_each_stretch(std::size_t count, const Jobs::Job& pass) {
  const std::size_t threads = current_run != nullptr ? std::min(current_run->threads, count / 2) : 1;
  if (threads > 1) return Workers(threads).run(count, pass);
  for (std::size_t k = 0; k < count; ++k) pass(k);
}

void count_work(std::uint64_t operations) {
  unreported_work += operations;
  work_since_clock += operations;
}

std::uint64_t work_done() { return Run::current().work + unreported_work; }

}  // namespace bmod
