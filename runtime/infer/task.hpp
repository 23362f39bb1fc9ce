// How far a long run has come, for whoever shows progress.
#pragma once

#include <atomic>
#include <cstdint>

namespace bmod {

struct TaskBoard {
  std::atomic<bool> is_watched{false};
  std::atomic<const char*> name{nullptr};  // null between tasks
  std::atomic<double> done{0};             // from 0 to 1
  std::atomic<double> most_seconds{0};     // 0 if there is no limit
  std::atomic<std::uint64_t> serial{0};    // changes with the task
};

inline TaskBoard task_board;

// Only the outermost task is shown.
class Task {
 public:
  explicit Task(const char* name, double most_seconds = 0) {
    const char* none = nullptr;
    is_shown_ = task_board.is_watched && task_board.name.compare_exchange_strong(none, name);
    if (!is_shown_) return;
    task_board.done = 0;
    task_board.most_seconds = most_seconds;
    ++task_board.serial;
  }
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task() {
    if (is_shown_) task_board.name = nullptr;
  }

  void reach(std::size_t done, std::size_t total) const {
    if (is_shown_)
      task_board.done.store(static_cast<double>(done) / static_cast<double>(total), std::memory_order_relaxed);
  }

 private:
  bool is_shown_;
};

}  // namespace bmod
