#include "runtime/query/inference.hpp"

#include <algorithm>

#include "runtime/plan/events.hpp"
#include "runtime/plan/planner.hpp"

namespace bmod {

Inference::Inference(Depth depth)
    : rng(std::make_shared<Rng>(settings.seed)), planner(std::make_unique<Planner>(depth, gradient_count)) {}
Inference::~Inference() = default;

void warn(Inference& inference, const Diagnostic& warning) {
  const auto is_same = [&](const Diagnostic& other) { return other.message == warning.message; };
  if (std::ranges::none_of(inference.warnings, is_same)) inference.warnings.push_back(warning);
}

bool takes_stand_in(Inference& inference) {
  if (inference.planner->depth == Depth::answers) return false;
  inference.provenance.merge({.method = Method::conjugate, .is_stand_in = true});
  return true;
}

void cast_doubt(Inference& inference, const Diagnostic& reason) {
  inference.provenance.reliable = false;
  warn(inference, reason);
}

void check_event(Inference& inference, const Term& event) {
  gives_a_value(inference.model, event.value);
  if (without_impossible_events(reduce(Op::min, event.value)).range().high == 0) {
    throw Error("this is impossible: the event has probability zero");
  }
}

}  // namespace bmod
