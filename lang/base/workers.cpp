#include "lang/base/workers.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "lang/base/pulse.hpp"
#include "lang/base/run.hpp"

namespace bmod {

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  posted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::grow_to(std::size_t threads) {
  try {
    while (threads_.size() < threads) threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    // The system allows no more threads. Fewer give the same results.
  }
}

void ThreadPool::serve() {
  std::unique_lock lock(mutex_);
  while (!is_closing_) {
    const auto found = std::ranges::find_if(open_, &Jobs::can_begin);
    found != open_.end() ? (*found)->do_next(lock) : posted_.wait(lock);
  }
}

Jobs::Jobs(std::size_t count, Limits limits, Job job)
    : run_(Run::current()), count_(count), threads_(limits.threads), job_(std::move(job)), outcomes_(limits.ahead) {
  {
    const std::lock_guard lock(run_.pool.mutex_);
    run_.pool.grow_to(std::min(limits.helpers, count));
    run_.pool.open_.push_back(this);
  }
  run_.pool.posted_.notify_all();
}

Jobs::~Jobs() {
  std::unique_lock lock(run_.pool.mutex_);
  std::erase(run_.pool.open_, this);
  finished_.wait(lock, [&] { return running_ == 0; });
}

bool Jobs::can_begin() const { return begun_ < std::min(count_, awaited_ + outcomes_.size()) && running_ < threads_; }

void Jobs::do_next(std::unique_lock<std::mutex>& lock) {
  const std::size_t number = begun_++;
  ++running_;
  lock.unlock();
  std::exception_ptr failure;
  try {
    const RunScope scope(run_);
    job_(number);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  outcomes_[number % outcomes_.size()] = {true, std::move(failure)};
  if (--running_ == 0 || number == awaited_) finished_.notify_one();
}

void Jobs::help() {
  std::unique_lock lock(run_.pool.mutex_);
  while (can_begin()) do_next(lock);
}

// A job that no thread has begun is done here, so that there need be no free thread.
std::size_t Jobs::await_next() {
  std::unique_lock lock(run_.pool.mutex_);
  if (begun_ == awaited_) do_next(lock);
  Outcome& outcome = outcomes_[awaited_ % outcomes_.size()];
  while (!finished_.wait_for(lock, Pulse::interval, [&] { return outcome.is_done; })) {
    lock.unlock();
    Pulse::beat_if_due();
    lock.lock();
  }
  if (outcome.failure) std::rethrow_exception(outcome.failure);
  outcome = {};
  const std::size_t number = awaited_++;
  if (can_begin()) run_.pool.posted_.notify_one();
  return number;
}

void Workers::run(std::size_t count, const Jobs::Job& job) const {
  Jobs jobs(count, {threads_, threads_ - 1, count}, std::cref(job));
  jobs.help();
  for (std::size_t k = 0; k < count; ++k) jobs.await_next();
}

}  // namespace bmod
