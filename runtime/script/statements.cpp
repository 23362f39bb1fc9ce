#include "runtime/script/statements.hpp"

#include <algorithm>

#include "runtime/script/answers.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/functions.hpp"
#include "runtime/script/models.hpp"
#include "runtime/script/settings.hpp"
#include "runtime/script/sources.hpp"

namespace bmod {
namespace {

void bind_data(const Expression& declared, Scope& scope) {
  Inputs& inputs = scope.context.inputs;
  const std::string& name = declared.label.text();
  const Expression* assigned = inputs.assignment_for(name);
  const bool has_default = declared.kind != Expression::Kind::absent;
  std::optional<Value> value = assigned ? evaluate(*assigned, scope) : inputs.data_for(name, has_default);
  if (!value && !has_default) throw inputs.not_supplied(name);
  if (!value) value = evaluate(declared, scope);
  if (!value->known())
    throw Error("`data` is for known values, but `{}` depends on an unknown", name)
        .hint("write `{} = ...` without `data`", name);
  bind_new({declared.label, Binding::Role::data, std::move(*value), declared.span}, scope);
}

void change_settings(const Statement& statement, Scope& scope) {
  Context& context = scope.context;
  Settings& settings = context.inference.settings;
  const std::uint64_t seed = settings.seed;
  for (const Expression& part : statement.parts) {
    const bool is_bare_word =
        part.label.text() == "method" && part.kind == Expression::Kind::name && !scope.find(part.name);
    if (is_bare_word)
      throw Error("a method's name is a text").hint("write set method = \"{}\"", part.name.text()).at(part.span);
    apply_setting(settings, part.label.text(), evaluate(part, scope));
  }
  for (const auto& [name, value] : context.inputs.settings) apply_setting(settings, name, value);
  if (settings.seed != seed) *context.inference.rng = Rng(settings.seed);
}

[[noreturn]] void refuse_bare(const Statement& statement) {
  const std::string_view text = statement.span.text();
  const Expression& expression = statement.parts[0];
  if (expression.kind == Expression::Kind::comparison && text.find("<-") != std::string_view::npos) {
    throw Error("`<-` cannot be used here").hint("write `=` to define a name");
  }
  const bool prints = expression.kind == Expression::Kind::call && expression.operands.size() == 2 &&
                      expression.operands[0].name.text() == "print";
  throw Error("this expression is not used")
      .hint("write `query {}` to see its value", prints ? expression.operands[1].span.text() : text);
}

void dispatch(const Statement& statement, Scope& scope, const Passes& loops) {
  using enum Statement::Kind;
  const bool adds_nothing_now = scope.context.replay != nullptr, shows = scope.context.on_answer && !adds_nothing_now;
  switch (statement.kind) {
    case data:
      for (const Expression& part : statement.parts) located(part.span, [&] { bind_data(part, scope); });
      return;
    case definition:
    case prior: return define(statement, loops, scope);
    case likelihood: return observe_data(statement, loops, scope);
    case event: return adds_nothing_now ? void() : observe_event(statement, loops, scope);
    case factor: return adds_nothing_now ? void() : add_factor(statement, loops, scope);
    case loop: return execute_loop(statement, scope, loops);
    case query: {
      const Temporarily quiet(scope.context.on_answer, shows ? scope.context.on_answer : nullptr);
      return query_statement(statement, scope);
    }
    case explain: return shows ? explain_statement(statement, scope) : void();
    case plot: return shows ? plot_statement(statement, scope) : void();
    case assertion: return adds_nothing_now ? void() : check_assertion(statement, scope);
    case setting: return adds_nothing_now ? void() : change_settings(statement, scope);
    case use: return use_file(statement, scope);
    case function:
      return bind_new(
          {statement.name.as_function(), Binding::Role::definition, make_function(statement, scope), statement.span},
          scope);
    case model:
      return bind_new({statement.name, Binding::Role::definition, make_model(statement, scope), statement.span}, scope);
    case bare: refuse_bare(statement);
    case branch: throw Error("an `if` block belongs in a function").hint("here write x = if condition then a else b");
    default:
      throw Error("`var`, `while` and `return` belong in a function")
          .hint("here a name is defined once, with `=`, and `for` repeats statements");
  }
}

}  // namespace

void execute(const Statement& statement, Scope& scope, const Passes& loops) {
  Context& context = scope.context;
  poll_interrupt();
  if (scope.is_lasting() && loops.dimensions.empty()) scope.history.push_back(&statement);
  if (&scope == context.script && loops.dimensions.empty()) context.passes = 0;
  if (context.replay) return located(statement.span, [&] { dispatch(statement, scope, loops); });
  context.inference.provenance = {};
  try {
    located(statement.span, [&] { dispatch(statement, scope, loops); });
  } catch (const Error&) {
    context.flush_warnings(statement.span);
    throw;
  }
  context.flush_warnings(statement.span);
}

void check_assertion(const Statement& statement, Scope& scope) {
  const Expression& condition = statement.parts[0];
  const Array holds = truths(evaluate(condition, scope), "the condition of `assert`");
  if (!holds.data.known()) {
    throw NeedsKnownValue(Diagnostic{
        fmt::format("`assert` needs a known condition, but `{}` depends on an unknown", condition.span.text()),
        fmt::format("ask how likely it is, as in `assert P({}) > 0.95`", condition.span.text())});
  }
  const Inference& inference = scope.context.inference;
  const std::span<const double> values = holds.data.values();
  const auto failure = std::ranges::find_if(values, [](double truth) { return truth != 1; });
  if (failure == values.end() || inference.provenance.is_stand_in) return;
  const std::string where = holds.shape.empty() ? "" : " at " + subscript(holds.shape, failure - values.begin());
  if (statement.parts.size() < 2) throw Error("the assertion `{}` fails{}", condition.span.text(), where);
  throw Error("{}", evaluate(statement.parts[1], scope).string("the message of `assert`"))
      .hint("the assertion `{}` fails{}", condition.span.text(), where);
}

Arguments options_of(const Statement& statement, std::size_t first, Scope& scope) {
  Arguments options;
  options.span = statement.span;
  for (const Expression& part : std::span(statement.parts).subspan(first))
    options.list.push_back({evaluate(part, scope), part.label.text(), part.span});
  return options;
}

}  // namespace bmod
