#include "runtime/script/statements.hpp"

#include <algorithm>

#include "lang/base/interrupt.hpp"
#include "lang/ir/lower.hpp"
#include "runtime/query/posterior/inherited.hpp"
#include "runtime/script/answers.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/machine/closure.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/models.hpp"
#include "runtime/script/predict/sides.hpp"
#include "runtime/script/settings.hpp"
#include "runtime/script/sources.hpp"

namespace bmod {
namespace {

void bind_data(const ir::Step& step, std::size_t k, Frame& frame) {
  Inputs& inputs = frame.context.inputs;
  const ir::Node& declared = step.parts[k];
  const std::string& name = declared.label();
  const Expression* assigned = inputs.assignment_for(name);
  const bool has_default = declared.code != ir::Node::Code::absent;
  std::optional<Value> value =
      assigned ? evaluate_alone(*assigned, frame.home, frame.context) : inputs.data_for(name, has_default);
  if (!value && !has_default) throw inputs.not_supplied(name);
  if (!value) value = evaluate(declared, frame);
  if (!value->known())
    throw Error("`data` is for known values, but `{}` depends on an unknown", name)
        .hint("write `{} = ...` without `data`", name);
  bind_new(step.targets[k], Binding::Role::data, std::move(*value), step, declared.span(), frame);
}

void change_settings(const ir::Step& step, Frame& frame) {
  Context& context = frame.context;
  Settings& settings = context.inference.settings;
  const std::uint64_t seed = settings.seed;
  for (const ir::Node& part : step.parts) {
    if (part.label() == "method" && part.code == ir::Node::Code::name && !frame.home.find(part.name))
      throw Error("a method's name is a text").hint("write set method = \"{}\"", part.source->name).at(part.span());
    apply_setting(settings, part.label(), evaluate(part, frame));
  }
  for (const auto& [name, value] : context.inputs.settings) apply_setting(settings, name, value);
  if (settings.seed != seed) *context.inference.rng = Rng(settings.seed);
}

void dispatch(const ir::Step& step, Frame& frame, const Passes& loops) {
  using enum Statement::Kind;
  const bool is_first_run = frame.context.redraw == nullptr, shows = frame.context.on_answer && is_first_run;
  switch (step.kind) {
    case data:
      for (std::size_t k = 0; k < step.parts.size(); ++k)
        located(step.parts[k].span(), [&] { bind_data(step, k, frame); });
      return;
    case definition:
    case prior: return define(step, loops, frame);
    case likelihood: return observe_data(step, loops, frame);
    case event: return is_first_run ? observe_event(step, loops, frame) : void();
    case factor: return is_first_run ? add_factor(step, loops, frame) : void();
    case loop: return execute_loop(step, frame, loops);
    case query: {
      const Temporarily quiet(frame.context.on_answer, shows ? frame.context.on_answer : nullptr);
      return query_statement(step, frame);
    }
    case explain: return shows ? explain_statement(step, frame) : void();
    case plot: return shows ? plot_statement(step, frame) : void();
    case assertion: return is_first_run ? check_assertion(step, frame) : void();
    case setting: return is_first_run ? change_settings(step, frame) : void();
    case use: return use_file(step, frame);
    case function:
    case model: {
      const Value closure = make_closure(step.parts[0], frame);
      const bool runs_now = step.kind == model && !step.source->has_parameter_list;
      return bind_new(step.targets[0], Binding::Role::definition,
                      runs_now ? fit_model(*closure.object<Closure>(), {}) : closure, step, step.span(), frame);
    }
    default: std::rethrow_exception(step.fault);
  }
}

}  // namespace

void execute(const Statement& statement, Context& context) {
  context.passes = 0;
  execute(std::make_shared<const ir::Routine>(ir::lower(statement, context.names)), *context.script, context);
}

void execute(const std::shared_ptr<const ir::Routine>& statement, Home& home, Context& context) {
  home.history.push_back(statement);
  const Temporarily running(home.is_running, true);
  Frame frame(context, home, statement->slots);
  execute(statement->body[0], frame);
}

void execute(const ir::Step& step, Frame& frame, const Passes& loops) {
  Context& context = frame.context;
  poll_interrupt();
  if (context.redraw) return located(step.span(), [&] { dispatch(step, frame, loops); });
  context.inference.provenance = {};
  const std::size_t unknowns = context.inference.model.unknowns().size(),
                    terms = context.inference.model.terms().size();
  try {
    located(step.span(), [&] { dispatch(step, frame, loops); });
  } catch (const Error&) {
    context.flush_warnings(step.span());
    throw;
  }
  using enum Statement::Kind;
  if (step.kind == prior || step.kind == likelihood || step.kind == event || step.kind == factor)
    note_sources(context.inference, unknowns, terms);
  context.flush_warnings(step.span());
}

Value evaluate_alone(const Expression& expression, Home& home, Context& context) {
  const ir::Routine routine = ir::lower(expression, context.names);
  Frame frame(context, home, routine.slots);
  return evaluate(routine.body[0].parts[0], frame);
}

// Within `predict`, what a function asserts of the fitted data need not hold of a few new rows.
void check_assertion(const ir::Step& step, Frame& frame) {
  const Expression& condition = *step.parts[0].source;
  const Array holds = truths(side_of(evaluate(step.parts[0], frame), Side::kept), "the condition of `assert`");
  if (!holds.data.known()) {
    throw NeedsKnownValue(Diagnostic{
        fmt::format("`assert` needs a known condition, but `{}` depends on an unknown", condition.span.text()),
        fmt::format("ask how likely it is, as in `assert P({}) > 0.95`", condition.span.text())});
  }
  const Inference& inference = frame.context.inference;
  const std::span<const double> values = holds.data.values();
  const auto failure = std::ranges::find_if(values, [](double truth) { return truth != 1; });
  if (failure == values.end() || inference.provenance.is_stand_in) return;
  const std::string where = holds.shape.empty() ? "" : " at " + subscript(holds.shape, failure - values.begin());
  if (step.parts.size() < 2) throw Error("the assertion `{}` fails{}", condition.span.text(), where);
  throw Error("{}", evaluate(step.parts[1], frame).string("the message of `assert`"))
      .hint("the assertion `{}` fails{}", condition.span.text(), where);
}

Arguments options_of(const ir::Step& step, std::size_t first, Frame& frame) {
  return evaluate_arguments(std::span(step.parts).subspan(first), step.span(), frame);
}

}  // namespace bmod
