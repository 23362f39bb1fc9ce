#include "runtime/script/answers.hpp"

#include "runtime/io/write.hpp"
#include "runtime/plot/plot.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/predict/futures.hpp"
#include "runtime/script/regression.hpp"
#include "runtime/script/statements.hpp"

namespace bmod {
namespace {

void give_answer(const Statement& statement, std::string name, Value value, Context& context) {
  context.on_answer({std::move(name), statement.span, std::move(value), context.inference.provenance,
                     statement.kind == Statement::Kind::explain});
}

std::filesystem::path output_path(const std::string& path, const Statement& statement, const Context& context) {
  if (!context.may_write_files) {
    throw Error("`to=` cannot be used in a batch, where every data set would write the same file")
        .hint("the answers are in the batch's JSON lines");
  }
  std::filesystem::path resolved = context.resolve(path, statement.span);
  context.files->check_output(resolved);
  return resolved;
}

void write_answer(const Value& value, const std::filesystem::path& path, Span question, Context& context) {
  if (!value.known() || value.object()) {
    throw Error("only known values can be written to a file")
        .hint("write summary(e), E(e) or draws(e, n)")
        .at(question);
  }
  if (!context.is_dry_run) context.files->write(path, text_of_data(path, value), context.inference.warnings);
}

}  // namespace

void query_statement(const ir::Step& step, Frame& frame) {
  const Statement& statement = *step.source;
  Context& context = frame.context;
  if (!context.on_answer && step.targets.empty()) return;
  const Expression& question = statement.parts[0];
  if (statement.parts.size() > 1 && statement.parts[1].label.empty()) {
    throw Error("`query` takes one expression")
        .hint("write a `query` for each, or put them in a record: {{a: a, b: b}}")
        .at(statement.parts[1].span);
  }
  const Arguments options = options_of(step, 1, frame);
  const Bound bound = options.bind("query(to=)");
  Value value;
  Answer answer{statement.name.empty() ? std::string(question.span.text()) : statement.name, statement.span};
  const auto ask = [&] {
    value = evaluate(step.parts[0], frame);
    if (!step.targets.empty()) bind_new(step.targets[0], Binding::Role::definition, value, step, statement.span, frame);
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

void explain_statement(const ir::Step& step, Frame& frame) {
  const Statement& statement = *step.source;
  if (statement.parts.size() > 1) throw Error("`explain` takes one expression").at(statement.parts[1].span);
  const Expression& question = statement.parts[0];
  const std::optional<std::string> script = script_of_regression(step.parts[0], frame);
  const std::string text =
      script ? *script
             : explain(frame.context.inference, question.span.text(), [&] { return evaluate(step.parts[0], frame); });
  give_answer(statement, std::string(statement.span.text()), Value::text(text), frame.context);
}

void plot_statement(const ir::Step& step, Frame& frame) {
  const Statement& statement = *step.source;
  Context& context = frame.context;
  const auto replicate = [&](std::size_t k) { return predicted(step.parts[k], {}, step.parts[k].span(), frame); };
  const auto resolve = [&](const std::string& path) { return output_path(path, statement, context); };
  const Value figure = make_plot({context.inference, options_of(step, 0, frame), replicate, resolve});
  give_answer(statement, std::string(statement.span.text()), figure, context);
}

}  // namespace bmod
