// The terms that have no data: `observe event` and `factor`.
#include "runtime/script/context.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/gaps.hpp"
#include "runtime/script/observe.hpp"
#include "runtime/script/statements.hpp"

namespace bmod {

void observe_event(const Statement& statement, const Passes& loops, Scope& scope) {
  const Expression& written_event = statement.parts[0];
  Value value =
      loops.dimensions.empty() ? evaluate(written_event, scope) : Value(evaluate_over(written_event, loops, scope));
  if (const Array* flags = value.boxed_array(); flags && !value.known() && flags->element == Element::number) {
    value = operate(Operator::equal, truths(value, "what follows `observe`"), 1.0);
  }
  if (!value.is_array_like() || value.array("").element != Element::boolean) {
    throw Error("`observe` takes an event, or data and their distribution, but this is {}", value.describe())
        .hint("write `observe x == 1`, or `observe y ~ Normal(mu, sigma)`")
        .at(written_event.span);
  }
  const Array event = value.array("");
  check_present(event, "the event", scope.context);
  const Term term{Term::Kind::event,
                  event.data,
                  {},
                  std::string(written_event.span.text()),
                  statement.span,
                  scope.context.inference.scope};
  if (event.data.size() == 0) return;
  check_event(scope.context.inference, term);
  scope.context.inference.model.add(term);
}

void add_factor(const Statement& statement, const Passes& loops, Scope& scope) {
  const Arguments options = options_of(statement, 1, scope);
  const Bound bound = options.bind("factor(prior=false)");
  const bool is_prior = bound.has("prior") && bound["prior"].truth("`prior`");
  const Array value = Value(evaluate_over(statement.parts[0], loops, scope)).numbers("a factor");
  check_present(value, "the factor", scope.context);
  scope.context.inference.model.add(Term{is_prior ? Term::Kind::prior_factor : Term::Kind::factor,
                                         value.data,
                                         {},
                                         std::string(statement.parts[0].span.text()),
                                         statement.span,
                                         scope.context.inference.scope});
}

}  // namespace bmod
