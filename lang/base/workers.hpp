// Threads that share out numbered jobs, and sleep between rounds.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace bmod {

class Workers {
 public:
  using Job = std::function<void(std::size_t)>;

  explicit Workers(std::size_t threads);  // the caller of `run` counts as one
  ~Workers();

  // Jobs 0 to count - 1. If any throw, the first of those in that order is thrown here.
  void run(std::size_t count, const Job& job);

  // `take` gets the results in order, and only a few for each thread are held at a time.
  template <typename Make, typename Take>
  void map(std::size_t count, Make make, Take take) {
    std::vector<decltype(make(count))> results(8 * (threads_.size() + 1));
    for (std::size_t first = 0; first < count; first += results.size()) {
      const std::size_t round = std::min(results.size(), count - first);
      run(round, [&](std::size_t k) { results[k] = make(first + k); });
      for (std::size_t k = 0; k < round; ++k) take(std::move(results[k]));
    }
  }

 private:
  void serve();
  void drain(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable posted_, finished_;
  const Job* job_ = nullptr;
  std::size_t count_ = 0, started_ = 0, unfinished_ = 0, first_failed_ = 0;
  std::exception_ptr failure_;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace bmod
