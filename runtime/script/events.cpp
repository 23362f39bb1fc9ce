// The terms that have no data: `observe event` and `factor`.
#include "runtime/script/gaps.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/observe.hpp"
#include "runtime/script/statements.hpp"

namespace bmod {

void observe_event(const ir::Step& step, const Passes& loops, Frame& frame) {
  const ir::Node& written_event = step.parts[0];
  Value value =
      loops.dimensions.empty() ? evaluate(written_event, frame) : Value(evaluate_over(written_event, loops, frame));
  if (const Array* flags = value.boxed_array(); flags && !value.known() && flags->element == Element::number) {
    value = operate(Operator::equal, truths(value, "what follows `observe`"), 1.0);
  }
  if (!value.is_array_like() || value.array("").element != Element::boolean) {
    throw Error("`observe` takes an event, or data and their distribution, but this is {}", value.describe())
        .hint("write `observe x == 1`, or `observe y ~ Normal(mu, sigma)`")
        .at(written_event.span());
  }
  const Array event = value.array("");
  check_present(event, "the event", frame.context);
  const Term term{Term::Kind::event,
                  event.data,
                  {},
                  std::string(written_event.span().text()),
                  step.span(),
                  frame.context.inference.scope};
  if (event.data.size() == 0) return;
  check_event(frame.context.inference, term);
  frame.context.inference.model.add(term);
}

void add_factor(const ir::Step& step, const Passes& loops, Frame& frame) {
  const Arguments options = options_of(step, 1, frame);
  const Bound bound = options.bind("factor(prior=false)");
  const bool is_prior = bound.has("prior") && bound["prior"].truth("`prior`");
  const Array value = Value(evaluate_over(step.parts[0], loops, frame)).numbers("a factor");
  check_present(value, "the factor", frame.context);
  frame.context.inference.model.add(Term{is_prior ? Term::Kind::prior_factor : Term::Kind::factor,
                                         value.data,
                                         {},
                                         std::string(step.parts[0].span().text()),
                                         step.span(),
                                         frame.context.inference.scope});
}

}  // namespace bmod
