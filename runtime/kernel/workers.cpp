#include "runtime/kernel/workers.hpp"

#include <system_error>
#include <utility>

namespace bmod::kernel {

Workers::Workers(std::size_t threads) {
  try {
    while (threads_.size() + 1 < threads) threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    // The system allows no more threads. Fewer give the same results.
  }
}

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  posted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::run(std::span<const Block> blocks) {
  std::unique_lock lock(mutex_);
  waiting_ = blocks;
  unfinished_ = blocks.size();
  posted_.notify_all();
  drain(lock);
  finished_.wait(lock, [&] { return unfinished_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Workers::serve() {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    posted_.wait(lock, [&] { return closing_ || !waiting_.empty(); });
    drain(lock);
  }
}

void Workers::drain(std::unique_lock<std::mutex>& lock) {
  while (!waiting_.empty()) {
    const Block& block = waiting_.front();
    waiting_ = waiting_.subspan(1);
    lock.unlock();
    std::exception_ptr failure;
    try {
      block.run();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure) failure_ = failure;
    if (--unfinished_ == 0) finished_.notify_one();
  }
}

}  // namespace bmod::kernel
