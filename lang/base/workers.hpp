// Numbered jobs, shared out among the threads of the current run.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace bmod {

class Run;
class Jobs;

// Its threads are started when they are first wanted, and sleep while there are no jobs.
class ThreadPool {
 public:
  ~ThreadPool();

 private:
  friend class Jobs;
  void grow_to(std::size_t threads);
  void serve();

  std::mutex mutex_;
  std::condition_variable posted_;
  std::vector<Jobs*> open_;
  bool is_closing_ = false;
  std::vector<std::thread> threads_;
};

// Jobs 0 to count - 1, begun in that order, and at most `threads` at once. A job may have jobs of its own.
class Jobs {
 public:
  using Job = std::function<void(std::size_t)>;
  struct Limits {
    std::size_t threads;
    std::size_t helpers;  // the threads that the pool should have
    std::size_t ahead;    // how many may be begun but not yet awaited
  };

  Jobs(std::size_t count, Limits limits, Job job);
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;
  ~Jobs();  // waits for those that are running, and drops the rest

  void help();  // does jobs on this thread while any can be begun
  // Waits for the first job that has not been awaited, throws what it threw, and gives its number.
  std::size_t await_next();

 private:
  friend class ThreadPool;
  struct Outcome {
    bool is_done = false;
    std::exception_ptr failure;
  };

  bool can_begin() const;
  void do_next(std::unique_lock<std::mutex>& lock);

  Run& run_;
  std::size_t count_, threads_, begun_ = 0, running_ = 0, awaited_ = 0;
  Job job_;
  std::vector<Outcome> outcomes_;  // a ring
  std::condition_variable finished_;
};

// What jobs make, in their order, while other threads work a bounded way ahead.
template <typename Result>
class InOrder {
 public:
  InOrder(std::size_t count, std::size_t threads, std::size_t ahead, std::function<Result(std::size_t)> make)
      : results_(ahead + 1),
        jobs_(count, {threads, threads, ahead}, [this, make](std::size_t k) { slot(k) = make(k); }) {}

  Result next() { return std::move(slot(jobs_.await_next())); }

 private:
  Result& slot(std::size_t k) { return results_[k % results_.size()]; }

  std::vector<Result> results_;  // with one more for the result that is being taken
  Jobs jobs_;
};

// If any jobs throw, the first of those in their order is thrown.
class Workers {
 public:
  explicit Workers(std::size_t threads) : threads_(threads) {}  // the caller counts as one

  // Up to `most_threads`, as far as each has enough of these jobs to pay for its start.
  static Workers for_short_jobs(std::size_t count, std::size_t most_threads) {
    constexpr std::size_t jobs_worth_a_thread = 16;
    return Workers(std::min(most_threads, count / jobs_worth_a_thread + 1));
  }

  void run(std::size_t count, const Jobs::Job& job) const;

  // `take` gets the results in order, and only a few for each thread are held at a time.
  template <typename Make, typename Take>
  void map(std::size_t count, Make make, Take take) const {
    if (threads_ <= 1) {
      for (std::size_t k = 0; k < count; ++k) take(make(k));
      return;
    }
    InOrder<decltype(make(count))> results(count, threads_, 8 * threads_, make);
    for (std::size_t k = 0; k < count; ++k) take(results.next());
  }

 private:
  std::size_t threads_;
};

}  // namespace bmod
