#include "cli/batch/ordered_pool.hpp"

#include <algorithm>
#include <utility>

namespace bmod::cli {

OrderedPool::OrderedPool(std::size_t count, std::size_t threads, std::function<std::string(std::size_t)> job)
    : count_(count), job_(std::move(job)), results_(64 * threads) {
  for (std::size_t k = 0; k < std::min(threads, count); ++k)
    workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

// Nothing when all have been started, or the pool is ending.
std::optional<std::size_t> OrderedPool::claim(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, stop, [&] { return started_ < taken_ + results_.size(); });
  if (stop.stop_requested() || started_ == count_) return std::nullopt;
  return started_++;
}

// A thread is woken after the lock is let go, or it would only wake to wait for that.
void OrderedPool::work(const std::stop_token& stop) {
  while (const std::optional<std::size_t> job = claim(stop)) {
    std::string result = job_(*job);
    std::unique_lock lock(mutex_);
    results_[*job % results_.size()] = std::move(result);
    const bool is_awaited = *job == taken_;
    lock.unlock();
    if (is_awaited) has_result_.notify_one();
  }
}

std::string OrderedPool::next() {
  std::unique_lock lock(mutex_);
  std::optional<std::string>& slot = results_[taken_ % results_.size()];
  has_result_.wait(lock, [&] { return slot.has_value(); });
  ++taken_;
  std::string result = *std::exchange(slot, std::nullopt);
  lock.unlock();
  has_room_.notify_all();
  return result;
}

}  // namespace bmod::cli
