#include "runtime/script/answers.hpp"

#include "runtime/io/write.hpp"
#include "runtime/plot/plot.hpp"
#include "runtime/query/solution/worksheet.hpp"
#include "runtime/render/solution.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/gaps.hpp"
#include "runtime/script/machine/closure.hpp"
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

// Outside a batch, the data set is the last --data file.
std::string with_dataset_named(std::string path, const Context& context) {
  constexpr std::string_view slot = "{dataset}";
  if (path.find(slot) == path.npos) {
    if (!context.batch_member) return path;
    const std::filesystem::path file(path);
    throw Error("in a batch, every data set would write the same file \"{}\"", path)
        .hint("put {} in its name, as in to=\"{}\"", slot,
              (file.parent_path() / fmt::format("{}-{}", slot, file.filename().string())).string());
  }
  if (!context.batch_member && context.inputs.sources.empty() && !context.is_dry_run) {
    throw Error("{} stands for the name of a data set, but this run has none", slot)
        .hint("give --data FILE, or use `bmod batch`");
  }
  const std::string name = context.batch_member ? context.batch_member->name
                           : context.inputs.sources.empty()
                               ? std::string(slot)
                               : std::filesystem::path(context.inputs.sources.back().shown_as).stem().string();
  for (std::size_t at = 0; (at = path.find(slot, at)) != path.npos; at += name.size())
    path.replace(at, slot.size(), name);
  return path;
}

std::filesystem::path output_path(const std::string& path, const Statement& statement, const Context& context) {
  if (!context.may_write_files) throw Error("`to=` cannot be used here, where no files are written");
  std::filesystem::path resolved = context.resolve(with_dataset_named(path, context), statement.span);
  context.files->check_output(resolved);
  if (context.batch_member) context.batch_member->check_output(resolved);
  return resolved;
}

std::optional<int> digits_asked(const Bound& options) {
  constexpr std::size_t most = 15;
  if (!options.has("digits")) return std::nullopt;
  const std::size_t digits = options.count("digits");
  if (digits >= 1 && digits <= most) return static_cast<int>(digits);
  throw Error("`digits` is the number of significant digits, from 1 to {}, but it is {}", most, digits)
      .hint("round(x, n) rounds to n decimals")
      .at(options.find("digits")->span);
}

std::string working_for(const Span& question, Context& context, const std::function<Value()>& answer) {
  const auto model_name = [&](ScopeId scope) {
    const auto fit = context.fits.find(scope);
    return fit == context.fits.end() ? "" : fit->second.object<ModelFit>()->name;
  };
  return working_of(context.inference, question, model_name, answer);
}

void write_answer(const Value& value, const std::filesystem::path& path, std::optional<int> digits, Span question,
                  Context& context) {
  if (!value.known() || value.object()) {
    throw Error("only known values can be written to a file")
        .hint("write summary(e), E(e) or draws(e, n)")
        .at(question);
  }
  if (!context.is_dry_run) context.files->write(path, text_of_data(path, value, digits), context.inference.warnings);
}

// A model's data are named as the model names them.
std::vector<Key> keys_of_data(const DataMention& data, std::size_t size, Frame& frame) {
  if (data.home == &frame.home) return element_keys(data.path, {}, size, frame);
  const ir::Node* whole = data.observations[0].step->parts.data();
  while (whole->code == ir::Node::Code::index) whole = whole->operands.data();
  Frame inside(frame.context, *data.home, data.observations[0].outermost->slots);
  return element_keys(*whole, {}, size, inside);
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
  const Bound bound = options.bind("query(to=, digits=)");
  Value value;
  Answer answer{statement.name.empty() ? std::string(question.span.text()) : statement.name, statement.span};
  answer.digits = digits_asked(bound);
  const auto ask = [&] {
    value = evaluate(step.parts[0], frame);
    if (!step.targets.empty()) bind_new(step.targets[0], Binding::Role::definition, value, step, statement.span, frame);
    if (!context.on_answer) return value;
    if (bound.has("to"))
      write_answer(value, output_path(bound.string("to"), statement, context), answer.digits, question.span, context);
    answer.value = present(context.inference, value);
    answer.provenance = context.inference.provenance;
    return value;
  };
  if (context.on_answer && context.extras.working) {
    std::string working = working_for(question.span, context, ask);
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
  Context& context = frame.context;
  if (statement.parts.size() > 1 && statement.parts[1].label.empty())
    throw Error("`explain` takes one expression").at(statement.parts[1].span);
  const Arguments options = options_of(step, 1, frame);
  const Span question = statement.parts[0].span;
  const auto solved = std::make_shared<Answer>(Answer{std::string(question.text()), statement.span});
  solved->digits = digits_asked(options.bind("explain(digits=)"));
  if (const std::optional<std::string> script = script_of_regression(step.parts[0], frame))
    return give_answer(statement, std::string(statement.span.text()), Value::text(*script), context);
  solved->working = working_for(question, context, [&] {
    Value value = evaluate(step.parts[0], frame);
    solved->value = present(context.inference, value);
    return value;
  });
  solved->provenance = context.inference.provenance;
  context.on_answer({.name = std::string(statement.span.text()),
                     .span = statement.span,
                     .value = Value::text(worked_solution(*solved)),
                     .provenance = solved->provenance,
                     .is_prose = true,
                     .explained = solved});
}

void plot_statement(const ir::Step& step, Frame& frame) {
  const Statement& statement = *step.source;
  Context& context = frame.context;
  const auto replicate = [&](std::size_t k) { return predicted(step.parts[k], {}, step.parts[k].span(), frame); };
  const auto resolve = [&](const std::string& path) { return output_path(path, statement, context); };
  const auto place_of = [&](std::size_t k) {
    const DataMention data = find_data(step.parts[k], frame);
    const std::size_t size = evaluate(step.parts[k], frame).array("the data").data.size();
    return DataPlace{data.home->key, data.name,
                     data.observations.empty() ? std::vector<Key>() : keys_of_data(data, size, frame)};
  };
  const auto parameter_of = [](const Value& function) {
    const auto* closure = function.object<Closure>();
    return closure && !closure->routine->parameters.empty() ? closure->routine->parameters[0].label() : "";
  };
  const Value figure =
      make_plot({context.inference, options_of(step, 0, frame), replicate, place_of, parameter_of, resolve});
  give_answer(statement, std::string(statement.span.text()), figure, context);
}

}  // namespace bmod
