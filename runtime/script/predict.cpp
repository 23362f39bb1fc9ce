#include <algorithm>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/script/contents.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/futures.hpp"
#include "runtime/script/lineage.hpp"
#include "runtime/script/replay.hpp"
#include "runtime/script/statements.hpp"

namespace bmod {
namespace {

struct Replacement {
  Symbol name;
  Value fitted, given;
};

// A new array for a fitted one, with as many axes.
struct Pairing {
  Array fitted, given;
  bool is_one_row() const { return given.shape.size() + 1 == fitted.shape.size(); }
};

Array marked(Array array) {
  if (!array.shape.empty() && !array.shape[0].is_text()) array.shape[0].is_replaced = true;
  return array;
}

Array as_rows(Array row, std::size_t rows) {
  row.data = tile(row.data, rows);
  row.shape.insert(row.shape.begin(), Axis(rows));
  return row;
}

Array blank_like(const Array& fitted, std::size_t rows) {
  const Shape row(fitted.shape.begin() + 1, fitted.shape.end());
  return marked(as_rows({broadcast(missing, size_of(row)), row, fitted.element}, rows));
}

class Predictor {
 public:
  Predictor(DataMention target, std::vector<Replacement> replacements, Key key)
      : target_(std::move(target)), replacements_(std::move(replacements)), context_(target_.home->context) {
    replay_.original = target_.home;
    replay_.key = key;
    for (const Observation* observation : target_.observations) replay_.targets.insert(observation->statement);
    Names replaced;
    for (const Replacement& replacement : replacements_) {
      count_rows(replacement);
      replaced.insert(replacement.name);
    }
    statements_ = statements_to_replay(target_, replaced, replay_.replaces_rows);
  }

  // Single values make one row, or else fill the fitted rows, where other data still have those.
  Value predict() {
    if (replacements_.empty() || !only_single_rows_) return run(replay_.new_rows);
    try {
      Array one = run(1).array("a prediction");
      if (one.shape.empty() || one.shape[0].length() != 1) return one;
      one.shape.erase(one.shape.begin());
      return one;
    } catch (const Error&) {
      if (auto rows = at_fitted_rows()) return std::move(*rows);
      throw;
    }
  }

 private:
  std::optional<Array> at_fitted_rows() {
    try {
      const Array rows = run(replay_.fitted_rows).array("a prediction");
      return rows_are_alike(rows) ? Array{element(rows.data, 0), {}, rows.element} : rows;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  void count_rows(const Replacement& replacement) {
    if (replacement.fitted.record() && replacement.given.record()) {
      const Record& given = *replacement.given.record();
      for (std::size_t k = 0; k < given.names.size(); ++k)
        count_rows({replacement.name, replacement.fitted.record()->at(given.names[k]), given.values[k]});
      return;
    }
    if (!replacement.fitted.boxed_array() || !replacement.given.is_array_like()) return;
    const Pairing pair{replacement.fitted.array(""), replacement.given.array("")};
    if (pair.fitted.shape.empty() || pair.fitted.shape[0].is_text()) return;
    if (!replay_.replaces_rows) only_single_rows_ = true;
    replay_.replaces_rows = true;
    replay_.fitted_rows = pair.fitted.shape[0].length();
    if (pair.is_one_row() || pair.given.shape.empty()) return;
    only_single_rows_ = false;
    replay_.new_rows = pair.given.shape[0].length();
  }

  Value with_new_rows(const Value& fitted, const Value& given, const std::string& name) const {
    if (!fitted.record() || !given.record() ||
        (!fitted.record()->rows() && fitted.is_array_like() && fitted.array("").shape.size() == 1)) {
      if (!fitted.boxed_array() || !given.is_array_like()) return given;
      const Pairing pair{fitted.array(""), given.array("")};
      return marked(pair.is_one_row() ? as_rows(pair.given, replay_.new_rows) : pair.given);
    }
    Record table = *fitted.record();
    for (std::size_t k = 0; k < table.names.size(); ++k) {
      const Array* column = table.values[k].boxed_array();
      const auto is_this = [&](const std::string& field) {
        return fitted.record()->find(field) == &fitted.record()->values[k];
      };
      const auto supplied = std::ranges::find_if(given.record()->names, is_this);
      if (supplied != given.record()->names.end()) {
        table.values[k] = with_new_rows(table.values[k], given.record()->at(*supplied), name);
      } else if (column && is_target(target_.path, *fitted.record(), fitted.record()->values[k])) {
        table.values[k] = blank_like(*column, replay_.new_rows);
      } else if (fitted.record()->rows()) {
        table.values[k] =
            std::make_shared<Fault>(Diagnostic{fmt::format("the new `{}` has no column `{}`", name, table.names[k]),
                                               "give every column that the prediction uses"},
                                    replay_.new_rows);
      }
    }
    return table;
  }

  // The columns that the observed data are made from may be absent, since they are drawn.
  bool is_target(const Expression& data, const Record& table, const Value& column) const {
    const bool is_field = data.kind == Expression::Kind::field,
               is_text = data.kind == Expression::Kind::literal && data.literal.element == Element::text;
    if ((is_field || is_text) && table.find(is_field ? data.name.text() : Value(data.literal).string("")) == &column)
      return !target_.observations.empty();
    return std::ranges::any_of(data.operands,
                               [&](const Expression& operand) { return is_target(operand, table, column); });
  }

  bool rows_are_alike(const Array& rows) const {
    const Model& model = context_.inference.model;
    const Expr& whole = rows.data->kind == Kind::gather ? rows.data.arg(0) : rows.data;
    const auto drawn = model.position_of(whole);
    if (rows.shape.size() != 1) return false;
    if (!drawn)
      return narrow(rows.data, Index(rows.data.size())).key() == narrow(rows.data, consecutive(rows.data.size())).key();
    const Dist& prior = model.unknowns()[*drawn].prior;
    return prior.take(Index(prior.count)).key() == prior.take(consecutive(prior.count)).key();
  }

  // The target's own data must have the new rows, since `len(y)` follows them.
  void bind_target_data(Scope& scope) const {
    const Symbol root = root_name(target_.path);
    if (target_.observations.empty() || !root || scope.find_here(root) || !replay_.replaces_rows) return;
    const Value whole = target_.home->find(root)->whole();
    scope.bind({root, Binding::Role::data, with_arrays(whole, [&](const Array& array) {
                  if (array.shape.empty() || array.shape[0].length() != replay_.fitted_rows) return array;
                  return replay_.is_recording || replay_.new_rows == replay_.fitted_rows
                             ? marked(array)
                             : blank_like(array, replay_.new_rows);
                })});
  }

  Value run_once() {
    Scope& scope = context_.add_scope(Scope::Kind::replay, target_.home, target_.home->key);
    for (const Replacement& r : replacements_) {
      scope.bind(
          {r.name, Binding::Role::data,
           replay_.is_recording ? with_arrays(r.fitted, marked) : with_new_rows(r.fitted, r.given, r.name.text())});
    }
    bind_target_data(scope);
    replay_.drawn.reset();
    for (const Statement* statement : statements_) execute(*statement, scope);
    return replay_.drawn ? Value(*replay_.drawn) : evaluate(target_.path, scope);
  }

  Value run(std::size_t rows) {
    const Temporarily replaying(context_.replay, &replay_);
    replay_.new_rows = rows;
    replay_.key = combine(replay_.key, rows);
    if (replay_.is_recording && !replacements_.empty()) run_once();
    replay_.is_recording = false;
    return with_arrays(run_once(), [](Array array) {
      for (Axis& axis : array.shape) axis.is_replaced = false;
      return array;
    });
  }

  DataMention target_;
  std::vector<Replacement> replacements_;
  Context& context_;
  Replay replay_;
  bool only_single_rows_ = false;
  std::vector<const Statement*> statements_;
};

Replacement replacement_of(const Expression& argument, const DataMention& target, Scope& scope) {
  if (!argument.label)
    throw Error("say which known value this replaces")
        .hint("write predict({}, x={})", target.name, argument.span.text());
  const Binding* old = target.home->find(argument.label);
  const Binding* table = old || !root_name(target.path) ? nullptr : target.home->find(root_name(target.path));
  if (table && table->value.record() && table->value.record()->find(argument.label.text())) {
    throw Error("`{}` is a column, and `predict` replaces whole names", argument.label.text())
        .hint("write {}={{{}: {}}}", table->name.text(), argument.label.text(), argument.span.text());
  }
  if (!old) throw undefined_name(argument.label, *target.home, false);
  const Value given = evaluate(argument, scope);
  if (old->role == Binding::Role::unknown || !(old->with_gaps || old->whole().known()) || !given.known()) {
    throw Error("`predict` replaces a known value with a known value, but `{}` is an unknown",
                given.known() ? argument.label.text() : argument.span.text());
  }
  return {argument.label, old->whole(), given};
}

}  // namespace

Value prediction(const Expression& call, Scope& scope) {
  const std::span<const Expression> arguments = call.arguments();
  if (arguments.empty() || arguments[0].label)
    throw Error("`predict` first takes the data to draw again").hint("write predict(y, x=[1, 2])");
  Context& context = scope.context;
  DataMention target = find_data(arguments[0], scope);
  if (evaluate(arguments[0], scope).known() && target.observations.empty() && arguments.size() == 1) {
    throw Error("`{}` has not been observed, so it cannot be drawn again", target.name)
        .hint("`predict` takes the data of an `observe {} ~ ...` above", target.name);
  }
  std::vector<Replacement> replacements;
  Key key = 0;
  for (const Expression& argument : arguments.subspan(1)) {
    if (std::ranges::count(replacements, argument.label, &Replacement::name) > 0)
      throw Error("`predict` is given `{}` twice", argument.label.text()).at(argument.span);
    const Replacement& added =
        replacements.emplace_back(located(argument.span, [&] { return replacement_of(argument, target, scope); }));
    key += combine(key_of(added.name.text()), key_of_value(added.given));
  }
  key = combine(combine(key, target.home->key), combine(key_of(target.name), target.observations.size()));
  const auto found = context.predictions.find(key);
  if (found != context.predictions.end()) return found->second;
  try {
    return context.predictions[key] = Predictor(std::move(target), std::move(replacements), key).predict();
  } catch (Error& error) {
    if (dynamic_cast<const NoSuchIndex*>(&error) != nullptr && error.diagnostic.hint.empty())
      error.diagnostic.hint = "a range follows the new data if it is written 1..len(x); or else replace its end too";
    const Span inner = std::exchange(error.diagnostic.span, call.span);
    if (inner && inner.line() != call.span.line())
      error.diagnostic.message += fmt::format(" (on line {}, with the new values)", inner.line());
    throw;
  }
}

}  // namespace bmod
