#include "cli/batch/ordered_pool.hpp"

#include <algorithm>
#include <utility>

namespace bmod::cli {

OrderedPool::OrderedPool(std::size_t count, std::size_t threads, std::function<std::string(std::size_t)> job)
    : count_(count), job_(std::move(job)), results_(64 * threads) {
  for (std::size_t k = 0; k < std::min(threads, count); ++k)
    workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

void OrderedPool::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_room_.wait(lock, stop, [&] { return started_ < taken_ + results_.size(); }) && started_ < count_ &&
         !stop.stop_requested()) {
    const std::size_t job = started_++;
    lock.unlock();
    std::string result = job_(job);
    lock.lock();
    results_[job % results_.size()] = std::move(result);
    if (job == taken_) has_result_.notify_one();
  }
}

std::string OrderedPool::next() {
  std::unique_lock lock(mutex_);
  std::optional<std::string>& slot = results_[taken_ % results_.size()];
  has_result_.wait(lock, [&] { return slot.has_value(); });
  ++taken_;
  has_room_.notify_all();
  return *std::exchange(slot, std::nullopt);
}

}  // namespace bmod::cli
