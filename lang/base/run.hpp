// What the threads of one job share. Two jobs in one process have a Run each, and do not meet.
#pragma once

#include "lang/base/interrupt.hpp"
#include "lang/base/living.hpp"
#include "lang/base/task.hpp"
#include "lang/base/text.hpp"
#include "lang/base/time_limit.hpp"
#include "lang/base/workers.hpp"

namespace bmod {

// It must outlive the values and answers that are made in it, since it holds their texts.
class Run {
 public:
  Run() = default;
  // A job within another, as a data set is within a batch. It is cancelled with `whole`, shows its progress there and
  // can read its texts, but adds nothing to it.
  explicit Run(Run* whole) : texts(&whole->texts), whole_(whole) {}

  static Run& current();  // of this thread

  // From any thread, or a signal handler. True if it had been cancelled already.
  bool cancel() { return is_cancelled_.exchange(true); }
  void resume() { is_cancelled_ = false; }
  bool is_cancelled() const { return is_cancelled_ || (whole_ != nullptr && whole_->is_cancelled()); }

  TaskBoard& board() { return whole_ != nullptr ? whole_->board() : board_; }

  Dictionary texts;
  Deadline deadline;
  Living living;
  ThreadPool pool;
  std::size_t threads = 1;             // for passes over long data
  std::atomic<std::uint64_t> work{0};  // of the scopes that have ended; see work_done
  // While set, an evaluation that turns out very costly, as a stiff ODE does, may give up and yield NaN.
  std::atomic<bool> is_impatient{false};

 private:
  Run* whole_ = nullptr;
  std::atomic<bool> is_cancelled_{false};
  TaskBoard board_;
};

// Makes a run this thread's current one, until the end of the block. The pool does so for its threads; any other
// thread that works for a run begins with one of these.
class RunScope {
 public:
  explicit RunScope(Run& run);
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;
  ~RunScope();

 private:
  Run* before_;
};

// Calls `pass` with 0 to count - 1, on the threads of the current run if there is one. Each is a stretch of long data.
void for_each_stretch(std::size_t count, const Jobs::Job& pass);

// Budgets count work and not seconds, so that what a run decides does not depend on the machine or on a pause. The unit
// is one simple operation on all the lanes of the kernel.
void count_work(std::uint64_t operations);
// By the current run: on this thread, and on those that it has waited for.
std::uint64_t work_done();

}  // namespace bmod
