// A line on the terminal that says how a long run is getting on.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <string_view>
#include <thread>

#include "runtime/session/interpreter.hpp"

namespace bmod::cli {

// Of the current run. While one lives, and standard error is a terminal, a wait of over half a second for output shows
// the line.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  // Wipes the line first.
  void print(std::FILE* stream, std::string_view text);

 private:
  using Clock = std::chrono::steady_clock;
  void watch(const std::stop_token& stop);
  void wipe();

  TaskBoard& board_ = Run::current().board();
  std::mutex mutex_;
  std::condition_variable_any wake_;
  Clock::time_point last_output_ = Clock::now();
  bool is_showing_ = false;
  std::jthread watcher_;
};

}  // namespace bmod::cli
