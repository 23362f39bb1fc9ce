#include "lang/base/time_limit.hpp"

#include <algorithm>
#include <ctime>
#include <limits>

#include "lang/base/diagnostic.hpp"
#include "lang/base/run.hpp"

namespace bmod {
namespace {

#ifdef __EMSCRIPTEN__
constexpr clockid_t cheapest_clock = CLOCK_MONOTONIC;
#else
constexpr clockid_t cheapest_clock = CLOCK_MONOTONIC_COARSE;  // right to a few milliseconds
#endif

double seconds_now() {
  timespec now{};
  clock_gettime(cheapest_clock, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace

double Deadline::seconds_left() const {
  return is_set() ? up_at_ - seconds_now() : std::numeric_limits<double>::infinity();
}

void Deadline::enforce() {
  if (seconds_now() > ends_at_) fail();
}

bool Deadline::is_up() {
  if (seconds_left() > 0) return false;
  note_cut_short();
  return true;
}

void Deadline::allow_summing_up() { ends_at_ = up_at_ + 2 + seconds_; }

void Deadline::fail() {
  has_failed_ = true;
  throw Error("no answer was reached within `time_limit`, which is {:g} second{}", seconds_, seconds_ == 1 ? "" : "s")
      .hint("allow more with `set time_limit = {:g}`, or simplify the model", std::max(10 * seconds_, 60.0));
}

TimeLimit::TimeLimit(double seconds) : deadline_(Run::current().deadline), is_outermost_(!deadline_.is_set()) {
  if (!is_outermost_) return;
  deadline_.seconds_ = seconds;
  deadline_.up_at_ = seconds_now() + seconds;
  deadline_.ends_at_ = deadline_.up_at_ + 1 + seconds / 10;
  deadline_.is_cut_short_ = deadline_.has_failed_ = false;
}

TimeLimit::~TimeLimit() {
  if (is_outermost_) deadline_.seconds_ = 0;
}

bool TimeLimit::was_cut_short() const {
  if (deadline_.has_failed_) deadline_.fail();
  return deadline_.is_cut_short_;
}

}  // namespace bmod
