#include "lang/base/workers.hpp"

#include <system_error>
#include <utility>

namespace bmod {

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

void Workers::run(std::size_t count, const Job& job) {
  std::unique_lock lock(mutex_);
  job_ = &job;
  started_ = 0;
  count_ = unfinished_ = first_failed_ = count;
  posted_.notify_all();
  drain(lock);
  finished_.wait(lock, [&] { return unfinished_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Workers::serve() {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    posted_.wait(lock, [&] { return closing_ || started_ < count_; });
    drain(lock);
  }
}

void Workers::drain(std::unique_lock<std::mutex>& lock) {
  while (started_ < count_) {
    const std::size_t number = started_++;
    lock.unlock();
    std::exception_ptr failure;
    try {
      (*job_)(number);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure && number < first_failed_) {
      failure_ = std::move(failure);
      first_failed_ = number;
    }
    if (--unfinished_ == 0) finished_.notify_one();
  }
}

}  // namespace bmod
