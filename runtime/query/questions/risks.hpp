// The costs of actions. The loss may read unknowns other than the truth, so the posterior is of the costs themselves.
#pragma once

#include "lang/graph/math.hpp"
#include "runtime/query/questions/asking.hpp"

namespace bmod::questions {

class Risks {
 public:
  Risks(const QuestionCall& call, Value loss, bool goes_by_element)
      : call_(call), loss_(std::move(loss)), goes_by_element_(goes_by_element) {}

  Array cost(const Value& action) const {
    const Array costs =
        loss_.object<Function>()->call(Arguments{call_.arguments["e"], action}).numbers("the value of the loss");
    return goes_by_element_ ? costs : Array{sum(costs.data)};
  }

  Posterior posterior_of(const Expr& costs) const { return {call_.inference, costs, viewpoint_of(call_)}; }
  Expr mean(const Expr& costs, Purpose purpose) const { return posterior_of(costs).mean(costs, purpose); }

 private:
  const QuestionCall& call_;
  Value loss_;
  bool goes_by_element_;
};

// Under a loss that has no formula for it.
Value search_for_best_action(const QuestionCall& call, const Risks& risks);

}  // namespace bmod::questions
