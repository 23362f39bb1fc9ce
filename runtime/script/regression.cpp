#include "runtime/script/regression.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "lang/ir/lower.hpp"
#include "lang/syntax/parser.hpp"
#include "runtime/script/machine/contents.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/models.hpp"
#include "runtime/script/predict/prediction.hpp"
#include "stdlib/functions/operands.hpp"
#include "stdlib/regression/design.hpp"
#include "stdlib/regression/expansion.hpp"

namespace bmod {
namespace {

// Written code sees only what the formula mentions, so no name of the user's can change what the rest of it means.
class FormulaScope final : public regression::Scope {
 public:
  FormulaScope(const Bound& call, Frame& frame)
      : outside(frame.context.lasting_homes.emplace_back(frame.context.script->parent, frame.home.key)),
        frame_(frame),
        context_(frame.context),
        bench_(context_.lasting_homes.emplace_back(&outside, frame.home.key)),
        table_(side_of(call["d"], Side::fitted)) {
    if (!is_table(table_) || *table_.record()->rows() == 0) throw wrong_argument(call, "d", "a table with some rows");
    bench_.bind({.name = context_.names["d"], .value = call["d"]});
  }

  const Record& table() const override { return *table_.record(); }

  bool borrow(const regression::Token& token, bool is_called) override {
    const ir::Name name = context_.names[token.text];
    const Binding* binding = is_called ? frame_.home.find(ir::as_function(name)) : nullptr;
    if (!binding) binding = frame_.home.find(name);
    if (!binding) return false;
    const Value value = side_of(whole_of(binding->value), Side::fitted);
    if (is_called && !value.object<Function>()) return false;
    if (!binding->span) return true;  // `pi`
    if (!is_called) check_is_constant(token.text, value);
    if (binding->provenance) context_.inference.provenance.merge(*binding->provenance);
    outside.bind(*binding);
    borrowed.insert(token.text);
    key = combine(key, key_of_value(value));
    return true;
  }

  Value evaluate(const std::string& code, Span place) override try {
    const Statement& statement = parsed("value = " + code, context_)[0];
    bench_.history.push_back(std::make_shared<const ir::Routine>(ir::lower(statement, context_.names)));
    Frame frame(context_, bench_, bench_.history.back()->slots);
    return bmod::evaluate(bench_.history.back()->body[0].parts[0], frame);
  } catch (const Error& error) {
    throw Error(Diagnostic{error.diagnostic.message, error.diagnostic.hint, place});
  }

  static const std::vector<Statement>& parsed(std::string text, Context& context) {
    return context.statements.emplace_back(
        parse_whole(context.sources.emplace_back(Source{"regression", std::move(text)})));
  }

  Home& outside;
  Names borrowed;
  Key key = 0;  // of what is borrowed

 private:
  void check_is_constant(const std::string& name, const Value& value) const {
    const Array* array = value.boxed_array();
    const bool has_rows = array && !array->shape.empty() && array->shape[0].length() == table().rows();
    // In a function or a loop the name may be a local one, which a text cannot reach.
    if (has_rows || value.record() || !value.known() || frame_.size() > 0) {
      throw Error("`{}` is no column of the table, and it cannot serve as a constant here", name)
          .hint("make it a column: with(d, {0}={0})", name);
    }
  }

  Frame& frame_;
  Context& context_;
  Home& bench_;
  Value table_;
};

// Errors point into the script where the text stands there as it is.
Span text_of_formula(const Bound& call, std::string_view parameter, Context& context) {
  const Span& written_at = call.find(parameter)->span;
  std::string text =
      located(written_at, [&] { return side_of(call[parameter], Side::fitted).string(call.what(parameter)); });
  if (written_at.text() == '"' + text + '"') return {written_at.source, written_at.begin + 1, written_at.end - 1};
  const Source& source = context.sources.emplace_back(Source{"formula", std::move(text)});
  return {&source, 0, static_cast<std::uint32_t>(source.text.size())};
}

// A value for each row is written in terms of `d` where it can be, so that it follows new rows.
std::optional<std::string> in_terms_of_table(const ir::Node& node, const Value& value, const Bound& call,
                                             FormulaScope& scope) {
  if (const Scalar* number = value.scalar()) return regression::literal(number->value, number->element);
  std::vector<Span> tables;
  bool reads_more = false;
  ir::for_each_node(node, [&](const ir::Node& part, bool /*is_own*/) {
    if (part.code != ir::Node::Code::name && !part.is_local()) return;
    const bool is_table = part.span().text() == call.find("d")->span.text();
    if (is_table) tables.push_back(part.span());
    reads_more = reads_more || (!is_table && !find_builtin(part.span().text()));
  });
  if (!tables.empty() && !reads_more) {
    std::string code(node.span().text());
    std::ranges::sort(tables, std::greater(), &Span::begin);
    for (const Span& table : tables) code.replace(table.begin - node.span().begin, table.end - table.begin, "d");
    if (attempted(nullptr, [&] { return key_of_value(scope.evaluate(code, {})) == key_of_value(value); }).is_same(1.0))
      return code;
  }
  const auto column = std::ranges::find_if(scope.table().values, [&](const Value& own) { return own.is_same(value); });
  if (column == scope.table().values.end()) return std::nullopt;
  return regression::column_code(scope.table().names[column - scope.table().values.begin()]);
}

// `m` in `m = regression(...)`.
std::optional<std::string> name_being_defined(const ir::Node& call, const Frame& frame) {
  const ir::Step* step = frame.home.history.empty() ? nullptr : frame.home.history.back()->body.data();
  if (!step || step->parts.data() != &call || step->targets.empty() || !step->subscripts.empty()) return std::nullopt;
  return frame.context.names.text(step->targets[0].name);
}

// The statements above that define these names, and those that they need in turn.
std::string definitions_of(Names needed, const Home& home) {
  std::string text;
  for (const Home* outer = &home; outer != nullptr; outer = outer->parent) {
    for (auto routine = outer->history.rbegin() + (outer->is_running ? 1 : 0); routine < outer->history.rend();
         ++routine) {
      const Statement& statement = *(*routine)->body[0].source;
      if (!intersect(defined_names(statement), needed)) continue;
      add_mentions(statement, needed);
      text.insert(0, fmt::format("{}\n", statement.span.text()));
    }
  }
  return text;
}

std::string as_model_block(const std::string& name, std::string_view statements) {
  std::string text = fmt::format("model {} {{\n", name);
  for (std::size_t end = 0; !statements.empty(); statements.remove_prefix(end + 1)) {
    end = statements.find('\n');
    text += fmt::format("{}{}\n", end == 0 ? "" : "  ", statements.substr(0, end));
  }
  return text + "}";
}

void check_known(const Argument& argument) {
  if (!std::ranges::all_of(expressions_in(argument.value), &Expr::known))
    throw Error("the arguments of `regression` must be known, but this depends on an unknown").at(argument.span);
}

}  // namespace

Value regression_form(const ir::Node& call, Frame& frame) {
  Context& context = frame.context;
  if (context.prediction) {
    throw Error("`predict` does not fit a regression again")
        .hint("predict a member of the model, as in mean(predict(m.mean, d=...))");
  }
  const Temporarily as_given(context.sees_gaps, true);
  const Arguments arguments = evaluate_arguments(call.arguments(), call.span(), frame);
  std::ranges::for_each(arguments.list, check_known);
  const Bound bound = arguments.bind(regression::signature);
  FormulaScope scope(bound, frame);
  const std::optional<std::string> name = name_being_defined(call, frame);
  ModelCall model{name.value_or(std::string(call.span().text())), 0, scope.outside};

  regression::Request request{bound};
  for (const char* option : {"formula", "scale", "zero"}) {
    if (bound.has(option)) request.formulas[option] = text_of_formula(bound, option, context);
  }
  std::string passed;  // the arguments that the statements read by name
  Names mentioned;
  for (const std::string option : {"trials", "censored", "weights", "priors", "d"}) {
    const Argument* argument = bound.find(option);
    if (!argument) continue;
    const ir::Node& node = call.arguments()[argument - arguments.list.data()];
    if (option != "priors" && option != "d") {
      const auto code = in_terms_of_table(node, argument->value, bound, scope);
      request.columns[option] = code.value_or(option);
      if (code) continue;
    }
    model.arguments.push_back({context.names[option], Binding::Role::definition, argument->value, argument->span});
    passed += fmt::format("{} = {}\n", option, argument->span.text());
    add_mentions(*node.source, mentioned);
  }
  const regression::Expansion expansion = regression::expand(request, scope);
  const std::vector<Statement>& statements = FormulaScope::parsed(expansion.statements, context);
  Names own{"d", "priors", "trials", "censored", "weights"};
  for (const Statement& statement : statements) {
    own.merge(defined_names(statement));
    model.statements.push_back(std::make_shared<const ir::Routine>(ir::lower(statement, context.names)));
  }
  for (const std::string& borrowed : scope.borrowed) {
    if (own.contains(borrowed) && !scope.outside.find_here(ir::as_function(context.names[borrowed])))
      throw Error("the formula uses `{}`, which the model needs as a name of its own", borrowed).hint("rename it");
    mentioned.insert(borrowed);
  }
  model.key =
      combine(combine(combine(frame.home.key, scope.key), key_of(name.value_or(""))), key_of(expansion.statements));
  for (const Binding& argument : model.arguments) model.key = combine(model.key, key_of_value(argument.value));
  model.shown = expansion.members;
  model.script =
      definitions_of(mentioned, frame.home) + as_model_block(name.value_or("m"), passed + expansion.statements);
  const Temporarily with_gaps_filled(context.sees_gaps, false);
  try {
    return run_model(model, context);
  } catch (Error& error) {
    if (error.diagnostic.span.source == statements[0].span.source) error.diagnostic.span = call.span();
    throw;
  }
}

Value design_form(const ir::Node& call, Frame& frame) {
  const Arguments arguments = evaluate_arguments(call.arguments(), call.span(), frame);
  const Bound bound = arguments.bind(design_signature);
  FormulaScope scope(bound, frame);
  const regression::Formula formula =
      regression::read_formula(text_of_formula(bound, "formula", frame.context), scope.table());
  const Value base = bound.has("base") ? side_of(bound["base"], Side::fitted) : Record();
  if (!base.record()) throw wrong_argument(bound, "base", "a record");
  for (const std::string& name : base.record()->names) {
    if (std::ranges::count(formula.variables, name, &regression::Variable::key) == 0)
      throw argument_error(bound, "base", fmt::format("names `{}`, which is no factor of the formula", name));
  }
  const std::vector<Value> inputs = regression::design_inputs(formula, scope);
  Operation how{.node = &call};
  how.given_fit = [&](std::span<const Value> values, std::span<const Value> fitted) {
    return regression::design_matrix(formula, values, fitted, *base.record());
  };
  return lifted(frame.context, how, inputs,
                [&](std::span<const Value> values) { return how.given_fit(values, values); });
}

std::optional<std::string> script_of_regression(const ir::Node& expression, Frame& frame) {
  const bool is_call = expression.code == ir::Node::Code::call && expression.operands[0].span().text() == "regression";
  if (!is_call && expression.code != ir::Node::Code::name) return std::nullopt;
  return script_of_model(evaluate(expression, frame));
}

}  // namespace bmod
