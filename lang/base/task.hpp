// How far a long run has come, for whoever shows progress.
#pragma once

#include <atomic>
#include <cstdint>

namespace bmod {

struct TaskBoard {
  std::atomic<bool> is_watched{false};
  std::atomic<const char*> name{nullptr};  // null between tasks
  std::atomic<double> done{0};             // from 0 to 1
  std::atomic<double> most_seconds{0};     // that the time limit left it
  std::atomic<std::uint64_t> serial{0};    // changes with the task
};

// Only the outermost task of the current run is shown.
class Task {
 public:
  explicit Task(const char* name);
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task();

  void reach(std::size_t done, std::size_t total) const;

 private:
  TaskBoard* board_ = nullptr;  // if it is shown
};

}  // namespace bmod
