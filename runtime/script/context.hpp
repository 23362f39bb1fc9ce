// What all the frames of a session share.
#pragma once

#include <chrono>
#include <deque>
#include <filesystem>
#include <utility>

#include "lang/base/limits.hpp"
#include "lang/graph/walk.hpp"
#include "lang/values/operators.hpp"
#include "runtime/io/files.hpp"
#include "runtime/query/inference.hpp"
#include "runtime/script/batch_member.hpp"
#include "runtime/script/inputs.hpp"
#include "runtime/script/natives.hpp"
#include "runtime/script/observe.hpp"

namespace bmod {

class Drawing;
class Prediction;
class Trace;
struct Stock;

// What a call in a function's body was found to mean. At most one is set. It holds for one era: a stretch of running in
// which no name can change its meaning.
struct CallSite {
  std::uint64_t era = 0;
  const ir::Routine* routine = nullptr;  // which needs nothing set up but its arguments
  Stock* stock = nullptr;
  const Builtin* builtin = nullptr;
};

// The state of the calls of functions that are running.
struct Calls {
  std::size_t depth = 0, steps = 0, most_steps = limits::call_steps;
  std::size_t guesses = 0;         // branches under way whose condition is unknown
  bool is_on_numbers = false;      // every unknown that the call reads has been given a value
  Drawing* drawing = nullptr;      // while a simulator runs
  std::size_t unknown_values = 0;  // that the steps have made, each of which stays in the graph
  std::optional<std::chrono::steady_clock::time_point> timed_from;
};

// What running the statements from the top builds up.
struct Progress {
  Home* script = nullptr;
  std::unordered_map<ScopeId, Value> fits;  // of models
  // For each fit that drew numbers of its own: how often it has been called from each place.
  std::unordered_map<ScopeId, std::unordered_map<Key, std::size_t>> sampling_fits;
  std::unordered_map<ScopeId, Home*> homes;
  std::vector<Observation> observations;
  std::unordered_map<Key, std::pair<Value, std::vector<std::string>>> predictions;  // with what they kept
  std::unordered_map<Key, std::vector<Array>> futures;
  std::unordered_map<Key, std::map<Place, Binding>>
      forecasts;                                      // the series and their arrays, as far as they have run on
  std::unordered_map<Key, Array> unknowns_of_passes;  // that a loop's body declares under a plain name
  std::unordered_map<Key, Expr> new_members;          // of arrays of unknowns, for labels that only `predict` has met
  std::unordered_map<Key, Value> positions;           // of the elements of observed data
  KeySet free_of_gaps;                                // nodes
  std::set<std::filesystem::path> files_used;
  std::set<const Expression*> warned_of;
  std::unordered_map<const Statement*, Key> loop_numbers;  // tell apart the local unknowns of like loops
};

struct Context : Progress {
  explicit Context(Depth depth) : inference(depth), is_dry_run(depth == Depth::shapes) {}

  void start_over();
  std::filesystem::path resolve(const std::string& path, Span written_at) const;       // relative to that script
  std::filesystem::path path_to_read(const std::string& path, Span written_at) const;  // and `files` is told
  void flush_warnings(Span place = {});  // those that have no place get this one
  void warn_once(const Expression& place, Diagnostic warning);

  Inference inference;
  bool is_dry_run;  // `to=` is checked, but nothing is written
  Inputs inputs;
  std::shared_ptr<Files> files = std::make_shared<Files>();
  ir::NameTable names;
  Natives natives;
  std::function<void(Answer)> on_answer;  // empty while statements run only to rebuild the state
  std::function<void(const Diagnostic&)> on_warning;
  std::function<void(const Span& use, const Source& file)> on_use;
  AnswerExtras extras;
  std::optional<BatchMember> batch_member;
  bool may_write_files = true;
  bool is_observing = false;
  bool sees_gaps = false;  // data are read as they were given, and not with their gaps as unknowns

  // Spans, functions and cached fits point into these, so nothing is ever taken out of them.
  std::deque<Source> sources;
  std::deque<std::vector<Statement>> statements;
  std::deque<Home> lasting_homes;
  std::map<const Source*, std::filesystem::path> directories;

  std::vector<std::filesystem::path> files_running;
  std::vector<std::vector<Value>> registers;  // for each frame
  std::size_t frames = 0;
  Calls calls;
  std::vector<CallSite> sites;
  std::uint64_t eras = 0;
  std::size_t traces = 0;
  std::size_t samples = 0;           // how often `.sample` has been read
  bool may_sample = true;            // not where one run stands for many passes
  Trace* trace = nullptr;            // while a loop's body runs once for all its passes
  Prediction* prediction = nullptr;  // while statements run on new data
  Redraw* redraw = nullptr;
  std::size_t models_running = 0, predictions_running = 0;
  std::size_t passes = 0;       // of unrolled loops, in this statement
  bool takes_shortcuts = true;  // false only to test that it changes no answer
};

// The registers of one run of a routine.
class Frame {
 public:
  Frame(Context& context, Home& home, std::size_t size) : context(context), home(home), key(home.key), size_(size) {
    if (context.frames == context.registers.size()) context.registers.emplace_back();
    std::vector<Value>& registers = context.registers[context.frames];
    constexpr std::size_t for_calls = 256;
    if (registers.size() < size + for_calls) registers.resize(size + for_calls);
    slots_ = registers.data();
    last_ = &registers.back() - ir::scratch_slots;
    ++context.frames;
  }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame() {
    for (Value& value : std::span(slots_, size_)) value.release();
    --context.frames;
  }

  Value& operator[](ir::Slot slot) { return slots_[slot]; }
  std::size_t size() const { return size_; }
  // A plain call runs in the registers after its caller's.
  bool has_room(const Value* first, std::size_t slots) const {
    return last_ - first >= static_cast<std::ptrdiff_t>(slots);
  }
  void move_to(Value* slots) { slots_ = slots; }

  Context& context;
  Home& home;
  Key key;  // of the unknowns that are local to the running pass of a loop

 private:
  Value *slots_, *last_;
  std::size_t size_;
};

[[noreturn]] void fail_too_many_steps();
void check_call(Context& context);

// A step may work on whole arrays, so that 10^8 of them would take hours. The clock bounds those.
inline void count_step(Context& context) {
  if (++context.calls.steps % 256 == 0 || context.trace) check_call(context);
}

// Counts passes of an unrolled loop against the limit.
void count_passes(double count, Context& context);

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
