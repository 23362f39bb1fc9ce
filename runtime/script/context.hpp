// What all the scopes of a session share.
#pragma once

#include <chrono>
#include <deque>
#include <filesystem>
#include <map>
#include <utility>

#include "lang/base/interrupt.hpp"
#include "lang/base/limits.hpp"
#include "lang/graph/walk.hpp"
#include "lang/values/operators.hpp"
#include "runtime/io/files.hpp"
#include "runtime/query/inference.hpp"
#include "runtime/script/inputs.hpp"
#include "runtime/script/natives.hpp"
#include "runtime/script/observe.hpp"

namespace bmod {

class Drawing;
struct Replay;

// The state of the calls of functions that are running.
struct Calls {
  std::size_t depth = 0, steps = 0;
  std::size_t guesses = 0;              // branches under way whose condition is unknown
  const Substitution* point = nullptr;  // while a function runs on numbers: the values of the unknowns
  Drawing* drawing = nullptr;           // while a simulator runs
  std::size_t unknown_values = 0;       // that the steps have made, each of which stays in the graph
  std::size_t slow_steps = 0;           // those that the evaluator took
  std::optional<std::chrono::steady_clock::time_point> timed_from;
};

[[noreturn]] void fail_too_many_steps();

inline void count_step(Calls& calls) {
  if (++calls.steps > limits::call_steps) fail_too_many_steps();
  poll_interrupt();
}

// A call that would fill memory with its graph, as an endless one does, runs on numbers instead.
inline void count_value(Calls& calls, const Value& value) {
  if (!value.known() && ++calls.unknown_values > limits::call_unknown_values)
    throw NeedsKnownValue("this call makes more than 10^6 values that depend on unknowns");
}

// What running the statements from the top builds up.
struct Progress {
  Scope* script = nullptr;
  std::unordered_map<ScopeId, Value> fits;  // of models
  std::unordered_map<ScopeId, Scope*> scopes;
  std::vector<Observation> observations;
  std::unordered_map<Key, Value> predictions;
  std::unordered_map<Key, std::vector<Array>> futures;
  KeySet free_of_gaps;  // nodes
  std::set<std::filesystem::path> files_used;
  std::set<std::pair<const Source*, std::uint32_t>> doubted_comparisons;  // each warns once
  std::unordered_map<const Statement*, Key> loop_numbers;                 // tell apart the local unknowns of like loops
};

struct Context : Progress {
  explicit Context(Depth depth) : inference(depth), is_dry_run(depth == Depth::shapes) {}

  void start_over();
  Scope& add_scope(Scope::Kind kind, Scope* parent, Key key);
  std::filesystem::path resolve(const std::string& path, Span written_at) const;       // relative to that script
  std::filesystem::path path_to_read(const std::string& path, Span written_at) const;  // and `files` is told
  void flush_warnings(Span place = {});  // those that have no place get this one

  Inference inference;
  bool is_dry_run;  // `to=` is checked, but nothing is written
  Inputs inputs;
  std::shared_ptr<Files> files = std::make_shared<Files>();
  Natives natives;
  std::function<void(Answer)> on_answer;  // empty while statements run only to rebuild the state
  std::function<void(const Diagnostic&)> on_warning;
  AnswerExtras extras;
  bool may_write_files = true;
  bool sees_gaps = false;  // data are read as they were given, and not with their gaps as unknowns

  // Spans, functions and cached fits point into these, so nothing is ever taken out of them.
  std::deque<Source> sources;
  std::deque<Statement> statements;
  std::deque<Scope> lasting_scopes;
  std::map<const Source*, std::filesystem::path> directories;

  std::vector<std::filesystem::path> files_running;
  Calls calls;
  Replay* replay = nullptr;
  std::size_t models_running = 0;
  std::size_t passes = 0;         // of unrolled loops, in this statement
  std::size_t samples_taken = 0;  // by `.sample`, which makes an expression differ from pass to pass
  bool takes_shortcuts = true;    // false only to test that it changes no answer
};

void check_call_time(Context& context);

// A step of the evaluator may work on whole arrays, so that 10^8 of them would take hours. The clock bounds those.
inline void count_slow_step(Context& context) {
  count_step(context.calls);
  if (++context.calls.slow_steps % 256 == 0) check_call_time(context);
}

// Gives a variable a value until the end of the block.
template <typename T>
class Temporarily {
 public:
  Temporarily(T& variable, std::type_identity_t<T> value)
      : variable_(variable), before_(std::exchange(variable, std::move(value))) {}
  Temporarily(const Temporarily&) = delete;
  Temporarily& operator=(const Temporarily&) = delete;
  ~Temporarily() { variable_ = std::move(before_); }

 private:
  T& variable_;
  T before_;
};

// Runs `work`, and gives an error that has no place yet this one.
template <typename Work>
decltype(auto) located(const Span& place, Work work) {
  try {
    return work();
  } catch (Error& error) {
    if (!error.diagnostic.span) error.diagnostic.span = place;
    throw;
  }
}

}  // namespace bmod
