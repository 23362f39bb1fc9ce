// The work, the time and the memory that a method may use.
#pragma once

#include <algorithm>

#include "lang/base/run.hpp"

namespace bmod {

// The most points of this many numbers that a run keeps.
constexpr std::size_t most_points(std::size_t width) { return std::max<std::size_t>(4000, (1U << 26) / (width + 8)); }

// A phase's share of `time_limit`, counted as work from here on, so that it ends at the same step on any machine.
class WorkBudget {
 public:
  explicit WorkBudget(double seconds) : end_(static_cast<double>(work_done()) + work_per_second * seconds) {}
  bool is_spent() const { return static_cast<double>(work_done()) >= end_; }

 private:
  static constexpr double work_per_second = 1e9;  // about what one core does
  double end_;
};

// Stops a sampler when the question's time is up. One that has been stopped is not taken up again by a later one.
class TimeBudget {
 public:
  // Lives for a stretch of drawing.
  class Timer {
   public:
    explicit Timer(TimeBudget& budget) : is_spent_(budget.is_spent_) {}
    ~Timer() { deadline_.allow_summing_up(); }

    bool expired() const {
      is_spent_ = is_spent_ || deadline_.is_up();
      if (!is_spent_) return false;
      deadline_.note_cut_short();
      deadline_.allow_summing_up();
      return true;
    }
    // The same, and tells how far the stretch has come.
    bool expired_at(std::size_t done, std::size_t total) const {
      task_.reach(done, total);
      return expired();
    }

   private:
    bool& is_spent_;
    Deadline& deadline_ = Run::current().deadline;
    Task task_{"sampling"};
  };

  Timer start() { return Timer(*this); }

 private:
  bool is_spent_ = false;
};

}  // namespace bmod
