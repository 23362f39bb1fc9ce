// `time_limit`. This is the only clock that inference reads, and all that it does is stop.
#pragma once

#include <atomic>

namespace bmod {

// When the time is up, work that has something to show stops by itself. Other work has a moment more, and is then ended
// by an error from poll_interrupt.
class Deadline {
 public:
  bool is_set() const { return seconds_ > 0; }
  double seconds_left() const;  // infinite if it is not set
  void enforce();
  [[noreturn]] void fail();

  // Whoever is told yes stops short of what it meant to do, and so the answer will say that it was cut short.
  bool is_up();
  void note_cut_short() { is_cut_short_ = true; }
  bool has_cut_short() const { return is_cut_short_; }
  // Draws may take as long to summarise as they took to make, and should not be lost for that.
  void allow_summing_up();

 private:
  friend class TimeLimit;

  double seconds_ = 0, up_at_ = 0, ends_at_ = 0;
  std::atomic<bool> is_cut_short_{false}, has_failed_{false};
};

// Sets the current run's deadline until the end of the block. Within another TimeLimit it does nothing, so a question
// shares its time with the fits that it needs.
class TimeLimit {
 public:
  explicit TimeLimit(double seconds);
  TimeLimit(const TimeLimit&) = delete;
  TimeLimit& operator=(const TimeLimit&) = delete;
  ~TimeLimit();

  // Call when the work is done. If the work caught the deadline's error and went on, that error is thrown again.
  bool was_cut_short() const;

 private:
  Deadline& deadline_;
  bool is_outermost_;
};

}  // namespace bmod
