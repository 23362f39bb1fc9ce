#include "api/state.hpp"

#include "lang/base/pulse.hpp"

using namespace bmod;

bmod_session::bmod_session() {
  const RunScope scope(run);
  run.board().is_watched = true;
  interpreter.emplace(InterpreterOptions{.data = {{"", "", Record()}},
                                         .on_answer = [this](const Answer& answer) { add_answer(answer); },
                                         .on_warning = [this](const Diagnostic& warning) { warn(warning); }});
}

void bmod_session::add_answer(const Answer& answer) {
  entries.emplace_back(answer);
  if (answer_listener != nullptr) answer_listener();
}

void bmod_session::warn(const Diagnostic& warning) { entries.emplace_back(api::Complaint{warning, Tone::warning}); }

bmod_status bmod_session::call(const std::function<void()>& work, bool keeps_result) noexcept {
  if (is_running.exchange(true)) return BMOD_MISUSE;
  const RunScope scope(run);
  run.resume();
  if (!keeps_result) entries.clear();
  tree.reset();
  json.clear();
  bmod_status status = BMOD_ERROR;
  try {
    // Once it has called a halt it is not asked again, so that the session can be put in order.
    const Pulse pulse([this, has_halted = false](double seconds) mutable {
      const TaskBoard& board = run.board();
      const char* task = board.name;
      const bmod_progress progress{watcher_context, task != nullptr ? task : "working",
                                   task != nullptr ? std::min<double>(board.done, 1) : 0, seconds};
      if (watcher == nullptr || has_halted || watcher(&progress) == 0) return;
      has_halted = true;
      run.cancel();
    });
    bool is_incomplete = false;
    const std::optional<Failure> failure = failure_of([&] {
      try {
        work();
      } catch (const IncompleteInput&) {
        is_incomplete = true;
        throw;
      }
    });
    status = !failure                                  ? BMOD_OK
             : is_incomplete                           ? BMOD_INCOMPLETE
             : failure->is_interrupt()                 ? BMOD_INTERRUPTED
             : failure->cause == Failure::Cause::usage ? BMOD_MISUSE
                                                       : BMOD_ERROR;
    if (failure) {
      entries.emplace_back(api::Complaint{failure->diagnostic, Tone::error});
      for (const Diagnostic& later : failure->later) entries.emplace_back(api::Complaint{later, Tone::error});
    }
  } catch (...) {
    status = BMOD_ERROR;  // there is no memory even to say so
  }
  // No thread is left waiting between calls, so the process may fork.
  std::destroy_at(&run.pool);
  std::construct_at(&run.pool);
  is_running = false;
  return status;
}

void bmod_session::run_statements(const std::function<void()>& work) {
  const auto on_warning = [this](const Diagnostic& warning) { warn(warning); };
  try {
    work();
  } catch (...) {
    interpreter->files().end_run(false, on_warning);
    throw;
  }
  interpreter->files().end_run(true, on_warning);
}
