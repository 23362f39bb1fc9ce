// Worked solutions. While one is being written, each question notes the step that leads from the fits to its answer.
// A note changes no answer: it draws nothing, and leaves the provenance and the warnings as they were.
#pragma once

#include "runtime/infer/optimise/modes.hpp"
#include "runtime/query/inference.hpp"

namespace bmod {

using ModelNames = std::function<std::string(ScopeId)>;  // empty for the script

// Runs `answer`, which evaluates and presents the expression at `question`, and gives its value before it was
// presented. The result is in the notation of stdlib/notation.hpp, and lacks only the answer itself.
std::string working_of(Inference& inference, const Span& question, const ModelNames& model_names,
                       const std::function<Value()>& answer);

// These are for where `inference.worksheet` is set.
void note_question(const Question& question, const QuestionCall& call, const Span& place, const Value& answer);
void note_field(Inference& inference, const Value& owner, std::string_view field, const Span& place);
void note_evidence(Inference& inference, ScopeId scope, const Expr& log_evidence);
void note_risks(const QuestionCall& call, std::span<const Value> actions, std::span<const Array> costs,
                const Expr& risks);

struct FoundMaximum {
  const Part& declared;
  const Part& maximised;  // without what was integrated out, and for the likelihood without priors
  bool is_whole;          // nothing was integrated out
  Maximise what;
  Method method;
  std::span<const std::pair<Expr, Expr>> values;  // of the unknowns
};
void note_maximum(Inference& inference, const FoundMaximum& maximum);

}  // namespace bmod
