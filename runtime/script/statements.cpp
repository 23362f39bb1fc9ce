#include "runtime/script/statements.hpp"

#include <algorithm>

#include "lang/syntax/parser.hpp"
#include "runtime/io/write.hpp"
#include "runtime/plot/plot.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/functions.hpp"
#include "runtime/script/models.hpp"
#include "runtime/script/settings.hpp"

namespace bmod {
namespace {

void flush_warnings(Context& context, Span place) {
  for (Diagnostic& warning : std::exchange(context.inference.warnings, {})) {
    if (!warning.span) warning.span = place;
    if (context.on_answer && context.on_warning) context.on_warning(warning);
  }
}

void give_answer(const Statement& statement, std::string name, Value value, Context& context) {
  context.on_answer({std::move(name), statement.span, std::move(value), context.inference.provenance,
                     statement.kind == Statement::Kind::explain});
}

void bind_data(const Expression& declared, Scope& scope) {
  Inputs& inputs = scope.context.inputs;
  const std::string& name = declared.label.text();
  const Expression* assigned = inputs.assignment_for(name);
  std::optional<Value> value = assigned ? evaluate(*assigned, scope) : inputs.data_for(name);
  if (!value && declared.kind == Expression::Kind::absent) throw inputs.not_supplied(name);
  if (!value) value = evaluate(declared, scope);
  if (!value->known())
    throw Error("`data` is for known values, but `{}` depends on an unknown", name)
        .hint("write `{} = ...` without `data`", name);
  bind_new({declared.label, Binding::Role::data, std::move(*value), declared.span}, scope);
}

std::filesystem::path output_path(const std::string& path, const Statement& statement, const Context& context) {
  if (context.may_write_files) return context.resolve(path, statement.span);
  throw Error("`to=` cannot be used in a batch, where every data set would write the same file")
      .hint("the answers are in the batch's JSON lines");
}

void write_answer(const Value& value, const std::filesystem::path& path, Span question, const Context& context) {
  if (!value.known() || value.object()) {
    throw Error("only known values can be written to a file")
        .hint("write summary(e), E(e) or draws(e, n)")
        .at(question);
  }
  if (!context.inference.checking_only) write_data(path, value);
}

void query_statement(const Statement& statement, Scope& scope) {
  Context& context = scope.context;
  if (!context.on_answer && !statement.name) return;
  const Expression& question = statement.parts[0];
  if (statement.parts.size() > 1 && !statement.parts[1].label) {
    throw Error("`query` takes one expression")
        .hint("write a `query` for each, or put them in a record: {{a: a, b: b}}")
        .at(statement.parts[1].span);
  }
  const Arguments options = options_of(statement, 1, scope);
  const Bound bound = options.bind("query(to=)");
  Value value;
  Answer answer{statement.name ? statement.name.text() : std::string(question.span.text()), statement.span};
  const auto ask = [&] {
    value = evaluate(question, scope);
    if (statement.name) bind_new({statement.name, Binding::Role::definition, value, statement.span}, scope);
    if (!context.on_answer) return value;
    if (bound.has("to"))
      write_answer(value, output_path(bound.string("to"), statement, context), question.span, context);
    answer.value = present(context.inference, value);
    answer.provenance = context.inference.provenance;
    return answer.value;
  };
  if (context.on_answer && context.extras.working) {
    std::string working = explain(context.inference, question.span.text(), ask);
    if (answer.provenance.method != Method::constant) answer.working = std::move(working);
  } else {
    ask();
  }
  if (!context.on_answer) return;
  if (context.extras.picture) answer.picture = illustrate(context.inference, value, answer.name);
  context.on_answer(std::move(answer));
}

void explain_statement(const Statement& statement, Scope& scope) {
  if (statement.parts.size() > 1) throw Error("`explain` takes one expression").at(statement.parts[1].span);
  const Expression& question = statement.parts[0];
  const std::string text =
      explain(scope.context.inference, question.span.text(), [&] { return evaluate(question, scope); });
  give_answer(statement, std::string(statement.span.text()), Value::text(text), scope.context);
}

void plot_statement(const Statement& statement, Scope& scope) {
  Context& context = scope.context;
  const auto replicate = [&](std::size_t k) {
    const Expression& data = statement.parts[k];
    return evaluate({.kind = Expression::Kind::call,
                     .span = data.span,
                     .operands = {{.kind = Expression::Kind::name, .name = Symbol("predict")}, data}},
                    scope);
  };
  const auto resolve = [&](const std::string& path) { return output_path(path, statement, context); };
  const Value figure = make_plot({context.inference, options_of(statement, 0, scope), replicate, resolve});
  give_answer(statement, std::string(statement.span.text()), figure, context);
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

void use_file(const Statement& statement, Scope& scope) {
  Context& context = scope.context;
  if (&scope != context.script) throw Error("`use` belongs at the top level of a script");
  const std::string shown = evaluate(statement.parts[0], scope).string("what follows `use`");
  const std::filesystem::path path = context.resolve(shown, statement.span);
  std::string text = read_file(path, shown);
  const std::filesystem::path identity = std::filesystem::weakly_canonical(path);
  if (std::ranges::count(context.files_running, identity) > 0)
    throw Error("`use` goes round in a cycle: {} is still running", shown);
  if (context.files_running.size() > limits::nesting)
    throw Error("files `use` one another more than {} deep, which is the limit", limits::nesting);
  if (!context.files_used.insert(identity).second) return;
  std::vector<std::filesystem::path> running = context.files_running;
  running.push_back(identity);
  const Temporarily deeper(context.files_running, std::move(running));
  execute_source(add_source({path.lexically_normal().string(), std::move(text)}, path.parent_path(), context), scope);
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
    flush_warnings(context, statement.span);
    throw;
  }
  flush_warnings(context, statement.span);
}

const Source& add_source(Source source, const std::filesystem::path& directory, Context& context) {
  if (source.text.size() > UINT32_MAX) throw Error("{} is too long for a script: the limit is 4 GB", source.name);
  if (source.text.starts_with("\xEF\xBB\xBF")) source.text.erase(0, 3);
  const Source& kept = context.sources.emplace_back(std::move(source));
  context.directories[&kept] = directory;
  return kept;
}

void execute_source(const Source& source, Scope& scope) {
  Parser parser(source);
  while (std::optional<Statement> statement = parser.next())
    execute(scope.context.statements.emplace_back(std::move(*statement)), scope);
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
  if (failure == values.end() || (inference.checking_only && inference.provenance.method != Method::constant)) return;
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
