// A front end's turn to speak while its thread works, where no other thread can watch for it.
#pragma once

#include <chrono>
#include <functional>

namespace bmod {

// Until the end of the block, `on_beat` is called about ten times a second on this thread, as it polls or waits.
class Pulse {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds interval{100};

  explicit Pulse(std::function<void(double seconds)> on_beat);
  Pulse(const Pulse&) = delete;
  Pulse& operator=(const Pulse&) = delete;
  ~Pulse();

  static void beat_if_due();

 private:
  std::function<void(double)> on_beat_;
  Pulse* before_;
  Clock::time_point start_ = Clock::now(), due_ = start_ + interval;
};

}  // namespace bmod
