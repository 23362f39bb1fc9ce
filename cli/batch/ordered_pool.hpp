// Jobs on several threads, with their results in order. The threads run only a bounded way ahead of the reader.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace bmod::cli {

class OrderedPool {
 public:
  // `job` must not throw.
  OrderedPool(std::size_t count, std::size_t threads, std::function<std::string(std::size_t)> job);

  std::string next();

 private:
  std::optional<std::size_t> claim(const std::stop_token& stop);
  void work(const std::stop_token& stop);

  std::size_t count_, started_ = 0, taken_ = 0;
  std::function<std::string(std::size_t)> job_;
  std::vector<std::optional<std::string>> results_;  // a ring
  std::mutex mutex_;
  std::condition_variable_any has_room_;
  std::condition_variable has_result_;
  std::vector<std::jthread> workers_;
};

}  // namespace bmod::cli
