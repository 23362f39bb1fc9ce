// The evaluator's door to inference: it asks questions of the model as it stands.
#pragma once

#include <filesystem>

#include "lang/base/time_limit.hpp"
#include "lang/values/arguments.hpp"
#include "runtime/query/answer.hpp"

namespace bmod {

class Planner;
struct Worksheet;

// What the evaluator and the questions share.
struct Inference {
  // With only shapes, questions check their arguments, and give stand-ins.
  explicit Inference(Depth depth = Depth::answers);
  ~Inference();
  Inference(const Inference&) = delete;
  Inference& operator=(const Inference&) = delete;

  Model model;
  Settings settings;
  std::shared_ptr<Rng> rng;  // for `.sample`; the evaluator seeds it

  // The evaluator supplies the declared variables of a scope, in order.
  std::function<std::vector<Variable>(ScopeId)> variables;
  ScopeId scope = script_scope;  // of the statement that is running

  // Questions add to these. The evaluator clears the provenance at each statement and keeps it with a defined name,
  // and it gives warnings without a span that of the statement.
  Provenance provenance;
  std::vector<Diagnostic> warnings;
  // By the key of a prior or a term: the provenance of the statement that made it, if that used an answer.
  std::unordered_map<Key, Provenance> sources;
  std::size_t gradient_count = 0;

  std::unique_ptr<Planner> planner;  // with the fits so far, which stay valid when the model is rebuilt
  Worksheet* worksheet = nullptr;    // while a worked solution is being written
};

// Asked before any work on numbers. If it is true, a stand-in of the right size will do, and the answer is marked as
// one.
bool takes_stand_in(Inference& inference);

// Marks the answer that is being found as unreliable, and says why.
void cast_doubt(Inference& inference, const Diagnostic& reason);
void warn(Inference& inference, const Diagnostic& warning);

// Does the work of one question within `time_limit`, and says so if that cut it short.
template <typename Work>
auto in_time(Inference& inference, Work work) {
  const TimeLimit limit(inference.settings.time_limit);
  auto answer = work();
  if (limit.was_cut_short()) {
    warn(inference, {"`time_limit` cut this answer short, so another run may give other digits",
                     fmt::format("it is {:g}; raise it to let the sampler finish", inference.settings.time_limit)});
  }
  return answer;
}

// Data by name, as in `loo(y)`.
struct ObservedData : Object {
  ObservedData(ScopeId scope, std::string name, Value values)
      : scope(scope), name(std::move(name)), values(std::move(values)) {}
  std::string describe() const override { return "observed data"; }

  ScopeId scope;
  std::string name;  // as in Term
  Value values;
};

struct QuestionCall {
  Inference& inference;
  const Bound& arguments;
  const Argument* given = nullptr;  // the event after `|`
};

// A row of the table of questions. `next` and `predict` make unknowns, so they are the evaluator's.
struct Question {
  std::string_view signature;  // as Arguments::bind reads it
  std::string_view help;
  Value (*answer)(const QuestionCall& call);
  bool takes_condition = false;
  std::string_view data_parameter = {};  // the one that names observed data, and so gets an ObservedData or a model

  std::string_view name() const { return signature.substr(0, signature.find('(')); }
  Value ask(const QuestionCall& call) const {
    return in_time(call.inference, [&] { return answer(call); });
  }
};

std::span<const Question> question_table();
const Question* find_question(std::string_view name);

// The value of a `query`: each unknown or distribution in it becomes its Summary.
Value present(Inference& inference, const Value& value);

// Call after adding an event to the model. Throws if it can be seen at once to be impossible or ill defined.
void check_event(Inference& inference, const Term& event);

}  // namespace bmod
