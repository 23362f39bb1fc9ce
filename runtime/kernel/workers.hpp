// Threads that share out the blocks of a loop, and sleep between loops.
#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "runtime/kernel/assemble.hpp"

namespace bmod::kernel {

class Workers {
 public:
  explicit Workers(std::size_t threads);  // the caller of `run` counts as one
  ~Workers();

  void run(std::span<const Block> blocks);

 private:
  void serve();
  void drain(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable posted_, finished_;
  std::span<const Block> waiting_;
  std::size_t unfinished_ = 0;
  std::exception_ptr failure_;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace bmod::kernel
