// The time and the memory that one run of a sampler may use.
#pragma once

#include <algorithm>
#include <chrono>

#include "runtime/infer/task.hpp"

namespace bmod {

// The most points of this many numbers that a run keeps.
constexpr std::size_t most_points(std::size_t width) { return std::max<std::size_t>(4000, (1U << 26) / (width + 8)); }

// Only the time under a timer counts, so a run that is extended by a later query has what it had left.
class TimeBudget {
  using Clock = std::chrono::steady_clock;

 public:
  explicit TimeBudget(double seconds) : seconds_left_(seconds) {}

  class Timer {
   public:
    explicit Timer(TimeBudget& budget) : budget_(budget), task_("sampling", budget.seconds_left_) {}
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() { budget_.seconds_left_ -= elapsed(); }
    bool expired() const { return elapsed() >= budget_.seconds_left_; }
    // The same, and tells how far the present stretch of work has come.
    bool expired_at(std::size_t done, std::size_t total) const {
      task_.reach(done, total);
      return expired();
    }
    double share_used() const { return elapsed() / budget_.seconds_left_; }

   private:
    double elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
    TimeBudget& budget_;
    Task task_;
    Clock::time_point start_ = Clock::now();
  };

  Timer start() { return Timer(*this); }
  bool is_spent() const { return seconds_left_ <= 0; }

 private:
  double seconds_left_;
};

}  // namespace bmod
