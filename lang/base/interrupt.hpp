// Ctrl-C. A signal handler raises the flag, and every loop that may run long polls it.
#pragma once

#include <atomic>

namespace bmod {

struct Interrupted {};

inline std::atomic<bool> interrupt_requested{false};

inline void poll_interrupt() {
  if (interrupt_requested.load(std::memory_order_relaxed)) throw Interrupted{};
}

}  // namespace bmod
