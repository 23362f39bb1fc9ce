#include "runtime/script/evaluate.hpp"

#include <algorithm>
#include <array>

#include "lang/base/limits.hpp"
#include "lang/values/absent_labels.hpp"
#include "lang/values/list.hpp"
#include "runtime/script/contents.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/functions.hpp"
#include "runtime/script/passes.hpp"

namespace bmod {
namespace {

bool is_settled(const Value& value, double truth) {
  return value.scalar() && value.scalar()->element == Element::boolean && value.scalar()->value == truth;
}

Value at_current_point(Value value, const Context& context) {
  if (!context.calls.point || value.scalar() || (value.boxed_array() && value.known())) return value;
  return rewritten(value, std::cref(*context.calls.point));
}

Value seen_from_a_model(const Binding& binding) {
  Value value = binding.with_gaps ? *binding.with_gaps : binding.whole();
  if (value.known()) return value;
  throw Error("`{}` is an unknown outside this model, and a model sees only known values and functions",
              binding.name.text())
      .hint("declare it inside the model");
}

Value value_named(Symbol name, Scope& scope) {
  bool left_a_model = false;
  for (Scope* outer = &scope; outer != nullptr; outer = outer->parent) {
    if (const Binding* binding = outer->find_here(name)) {
      if (binding->provenance) scope.context.inference.provenance.merge(*binding->provenance);
      if (binding->value.scalar() && !binding->cells) return *binding->value.scalar();
      if (binding->with_gaps && scope.context.sees_gaps) return *binding->with_gaps;
      return left_a_model ? seen_from_a_model(*binding) : at_current_point(binding->whole(), scope.context);
    }
    left_a_model = left_a_model || outer->kind == Scope::Kind::model;
  }
  if (auto function = function_value(name, scope)) return std::move(*function);
  throw undefined_name(name, scope, false);
}

Value chain_value(const Expression& chain, Scope& scope) {
  Value result = evaluate(chain.operands[0], scope);
  for (std::size_t k = 0; k < chain.operators.size(); ++k) {
    const Operator op = chain.operators[k];
    if (op <= Operator::logical_and && is_settled(result, op == Operator::logical_or ? 1 : 0)) break;
    result = combined(op, result, evaluate(chain.operands[k + 1], scope));
  }
  return result;
}

Value comparison_value(const Expression& chain, Scope& scope) {
  const Value first = evaluate(chain.operands[0], scope);
  Value left = evaluate(chain.operands[1], scope);
  Value result = operate(chain.operators[0], first, left);
  if (!first.scalar() || !left.scalar()) check_labels(chain, first, left, scope.context);
  for (std::size_t k = 1; k < chain.operators.size(); ++k) {
    Value right = evaluate(chain.operands[k + 1], scope);
    result = operate(Operator::logical_and, result, operate(chain.operators[k], left, right));
    left = std::move(right);
  }
  return result;
}

Value conditional_value(const Expression& expression, Scope& scope) {
  const Value test = evaluate(expression.operands[0], scope);
  if (test.scalar() && !is_missing(test.scalar()->value)) {
    return evaluate(expression.operands[test.truth("the condition of `if`") ? 1 : 2], scope);
  }
  std::size_t& guesses = scope.context.calls.guesses;
  const Temporarily guessing(guesses, guesses + (test.known() ? 0 : 1));
  const Value yes = evaluate(expression.operands[1], scope);
  return chosen(test, yes, evaluate(expression.operands[2], scope));
}

[[gnu::noinline]] Value list_value(const Expression& list, Scope& scope) {
  std::vector<Value> items;
  for (const Expression& item : list.operands) items.push_back(evaluate(item, scope));
  return collected(std::move(items), Axis(list.operands.size()));
}

[[gnu::noinline]] Value record_value(const Expression& expression, Scope& scope) {
  Record record;
  Names seen;
  for (const Expression& field : expression.operands) {
    if (!seen.insert(field.label).second)
      throw Error("the field `{}` is given twice", field.label.text()).at(field.span);
    record.add(field.label.text(), evaluate(field, scope));
  }
  return record;
}

Value from_cells(const Cells& cells, std::span<const Subscript> subscripts, std::string_view name) {
  std::array<Scalar, limits::axes> labels;
  const auto is_single = [](const Subscript& subscript) { return subscript.value && subscript.value->scalar(); };
  if (subscripts.size() <= labels.size() && std::ranges::all_of(subscripts, is_single)) {
    std::ranges::transform(subscripts, labels.begin(),
                           [](const Subscript& subscript) { return *subscript.value->scalar(); });
    if (auto cell = cells.at(std::span(labels).first(subscripts.size()))) return std::move(*cell);
  }
  if (auto taken = cells.part(subscripts, name)) return std::move(*taken);
  Value part = indexed(cells.so_far(), subscripts, name);
  const Expr data = part.array("").data;
  const auto is_gap = [](const Expr& piece) {
    return piece.known() && std::ranges::any_of(piece.values(), is_missing);
  };
  const Expr& pieces = data->kind == Kind::gather ? data.arg(0) : data;
  const bool has_gap = is_gap(data) || std::ranges::any_of(pieces->args, is_gap);
  return has_gap ? indexed(cells.whole(), subscripts, name) : part;
}

[[gnu::noinline]] Value index_value(const Expression& index, Scope& scope) {
  const Expression& target = index.operands[0];
  const Binding* binding = target.kind == Expression::Kind::name ? scope.find(target.name) : nullptr;
  if (!binding || !binding->cells) {
    const Value value = evaluate(target, scope);
    return indexed(value, evaluate_subscripts(index, scope), target.span.text());
  }
  if (binding->provenance) scope.context.inference.provenance.merge(*binding->provenance);
  const std::shared_ptr<Cells> cells = binding->cells;
  if (scope.context.calls.point && binding->role != Binding::Role::variable) {
    return indexed(at_current_point(cells->so_far(), scope.context), evaluate_subscripts(index, scope),
                   target.span.text());
  }
  return from_cells(*cells, evaluate_subscripts(index, scope), target.span.text());
}

[[gnu::noinline]] Value field_value(const Expression& field, Scope& scope) {
  static const Symbol sample("sample");
  if (field.name == sample) ++scope.context.samples_taken;
  return field_of(evaluate(field.operands[0], scope), field.name.text(), field.operands[0].span.text());
}

Value compound_value(const Expression& expression, Scope& scope) {
  switch (expression.kind) {
    case Expression::Kind::name: return value_named(expression.name, scope);
    case Expression::Kind::chain: return chain_value(expression, scope);
    case Expression::Kind::comparison: return comparison_value(expression, scope);
    case Expression::Kind::minus: return negated(evaluate(expression.operands[0], scope));
    case Expression::Kind::negation: return logical_not(evaluate(expression.operands[0], scope));
    case Expression::Kind::conditional: return conditional_value(expression, scope);
    case Expression::Kind::list: return list_value(expression, scope);
    case Expression::Kind::record: return record_value(expression, scope);
    case Expression::Kind::comprehension: return comprehension_value(expression, scope);
    case Expression::Kind::lambda: return make_lambda(expression, scope);
    case Expression::Kind::call: return evaluate_call(expression, scope);
    case Expression::Kind::index: return index_value(expression, scope);
    case Expression::Kind::field: return field_value(expression, scope);
    default:
      throw Error(Diagnostic{"`|` means \"given\", and belongs inside a question, as in P(a | b) or E(x | b)",
                             "for either of two conditions write `or`"});
  }
}

}  // namespace

Value evaluate(const Expression& expression, Scope& scope) {
  if (expression.kind == Expression::Kind::literal) return expression.literal;
  // The commonest case in a function's loops.
  if (expression.kind == Expression::Kind::name && scope.kind == Scope::Kind::call) {
    const Binding* local = scope.find_here(expression.name);
    if (local && local->value.scalar() && !local->cells) return *local->value.scalar();
  }
  return located(expression.span, [&] {
    Value value = compound_value(expression, scope);
    if (const Array* array = value.boxed_array()) check_axis_count(array->shape.size());
    return value;
  });
}

std::vector<Subscript> evaluate_subscripts(const Expression& index, Scope& scope) {
  std::vector<Subscript> subscripts;
  for (const Expression& subscript : index.arguments()) {
    subscripts.push_back(subscript.kind == Expression::Kind::whole_axis
                             ? Subscript()
                             : Subscript{evaluate(subscript, scope), subscript.is_written_range()});
  }
  return subscripts;
}

void check_labels(const Expression& comparison, const Value& left, const Value& right, Context& context) {
  const std::pair place(comparison.span.source, comparison.span.begin);
  // New rows need not hold every label.
  if (context.replay || context.calls.point || context.doubted_comparisons.contains(place)) return;
  const bool is_written = comparison.operands[0].kind == Expression::Kind::literal ||
                          comparison.operands[1].kind == Expression::Kind::literal ||
                          comparison.operands[1].kind == Expression::Kind::list;
  std::optional<Diagnostic> doubt = doubt_about_comparison(comparison.operators[0], left, right, is_written);
  if (!doubt) return;
  doubt->span = comparison.span;
  context.doubted_comparisons.insert(place);
  warn(context.inference, *doubt);
}

Value combined(Operator op, const Value& left, const Value& right) {
  return op == Operator::matrix_product ? matrix_product(left, right) : operate(op, left, right);
}

}  // namespace bmod
