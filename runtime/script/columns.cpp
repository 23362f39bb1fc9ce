#include "runtime/script/columns.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/functions.hpp"
#include "runtime/script/replay.hpp"

namespace bmod {
namespace {

// A value that is the same at every pass, or else an array with the axes of the passes in front.
struct Column {
  Value value;
  bool varies = false;
};
using Found = std::optional<Column>;

class Columns {
 public:
  Columns(Shape shape, Scope& scope, std::size_t depth = 0)
      : shape_(std::move(shape)), scope_(Scope::Kind::pass, scope), depth_(depth) {}

  void bind(Symbol name, Column column) {
    std::erase(varying_, name);
    if (column.varies) varying_.push_back(name);
    scope_.bind({name, Binding::Role::definition, std::move(column.value)});
  }

  Found of(const Expression& expression) {
    if (!mentions(expression, varying_)) return Column{evaluate(expression, scope_)};
    switch (expression.kind) {
      case Expression::Kind::name: return Column{evaluate(expression, scope_), true};
      case Expression::Kind::index: return of_index(expression);
      case Expression::Kind::call: return of_call(expression);
      case Expression::Kind::chain:
        if (expression.operators == std::vector{Operator::matrix_product}) return of_product(expression.operands);
        [[fallthrough]];
      case Expression::Kind::comparison:
      case Expression::Kind::minus:
      case Expression::Kind::negation:
      case Expression::Kind::conditional: return of_operation(expression);
      default: return std::nullopt;
    }
  }

  std::optional<Value> distribution(const Expression& expression, bool allows_rows) {
    const DistributionEntry* entry = native_called(expression).distribution;
    if (!entry) return std::nullopt;
    Arguments arguments;
    for (const Expression& argument : expression.arguments()) {
      const bool is_built_from = native_called(argument).distribution != nullptr;
      const Found found = is_built_from ? std::nullopt : of(argument);
      const std::optional<Value> value = is_built_from ? distribution(argument, allows_rows)
                                         : found       ? std::optional(found->value)
                                                       : std::nullopt;
      if (!value || (found && found->varies && !is_single(*found) && !allows_rows)) return std::nullopt;
      arguments.list.push_back({*value, argument.label.text(), argument.span});
    }
    return entry->make(arguments, scope_.context.inference.rng);
  }

 private:
  bool is_single(const Column& column) const {
    const Array* array = column.value.boxed_array();
    return column.value.scalar() || (array && array->shape.size() == (column.varies ? shape_.size() : 0));
  }

  // The passes give the axes, whatever labels a gather has brought along.
  Column varying(const Value& value) const {
    Array array = value.array("a value");
    if (array.shape.empty()) return {value};
    std::copy(shape_.begin(), shape_.end(), array.shape.begin());
    return {std::move(array), true};
  }

  Native native_called(const Expression& call) {
    const bool is_named = call.kind == Expression::Kind::call && call.operands[0].kind == Expression::Kind::name;
    return is_named && !function_named(call.operands[0].name, scope_)
               ? scope_.context.natives.find(call.operands[0].name)
               : Native();
  }

  std::optional<std::vector<Value>> singles(std::span<const Expression> expressions) {
    std::vector<Value> values;
    for (const Expression& expression : expressions) {
      const Found found =
          expression.kind == Expression::Kind::whole_axis || expression.label ? std::nullopt : of(expression);
      if (!found || !is_single(*found)) return std::nullopt;
      values.push_back(found->value);
    }
    return values;
  }

  Found of_operation(const Expression& expression) {
    const auto is_elementwise = [](Operator op) {
      return op != Operator::member && op != Operator::range && op != Operator::matrix_product;
    };
    const auto values =
        std::ranges::all_of(expression.operators, is_elementwise) ? singles(expression.operands) : std::nullopt;
    if (!values) return std::nullopt;
    const std::vector<Value>& v = *values;
    if (expression.kind == Expression::Kind::conditional) return varying(chosen(v[0], v[1], v[2]));
    if (expression.operators.empty())
      return varying(expression.kind == Expression::Kind::minus ? negated(v[0]) : logical_not(v[0]));
    check_labels(expression, v[0], v[1], scope_.context);
    Value result = operate(expression.operators[0], v[0], v[1]);
    for (std::size_t k = 1; k < expression.operators.size(); ++k) {
      const Operator op = expression.operators[k];
      result = expression.kind == Expression::Kind::chain
                   ? operate(op, result, v[k + 1])
                   : operate(Operator::logical_and, result, operate(op, v[k], v[k + 1]));
    }
    return varying(result);
  }

  Found of_index(const Expression& index) {
    std::vector<Subscript> subscripts;
    const Expression* target = &index;
    for (; target->kind == Expression::Kind::index && mentions(*target, varying_); target = target->operands.data()) {
      std::span<const Expression> written_subscripts = target->arguments();
      while (target == &index && written_subscripts.back().kind == Expression::Kind::whole_axis &&
             written_subscripts.size() > 1) {
        written_subscripts = written_subscripts.first(written_subscripts.size() - 1);
      }
      const auto labels = singles(written_subscripts);
      if (!labels) return std::nullopt;
      for (auto label = labels->rbegin(); label != labels->rend(); ++label) {
        Array spread = label->array("an index");
        if (spread.element == Element::boolean) return std::nullopt;
        subscripts.insert(
            subscripts.begin(),
            {Value(Array{broadcast(spread.data, size_of(shape_)), shape_, spread.element, spread.why_text})});
      }
    }
    if (mentions(*target, varying_)) return std::nullopt;
    const Value whole = evaluate(*target, scope_);
    if (!whole.boxed_array() && (!whole.record() || whole.record()->rows())) return std::nullopt;
    return varying(indexed(whole, subscripts, ""));
  }

  // A row at each pass, times a vector.
  Found of_product(std::span<const Expression> sides) {
    Found left = sides.size() == 2 && shape_.size() == 1 ? of(sides[0]) : std::nullopt,
          right = left ? of(sides[1]) : std::nullopt;
    if (!right) return std::nullopt;
    if (!left->varies) std::swap(left, right);
    const Array rows = left->value.numbers(""), other = right->value.numbers("");
    if (rows.shape.size() != 2 || other.shape.size() != (right->varies ? 2 : 1)) return std::nullopt;
    if (!right->varies) return varying(matrix_product(rows, other));
    return varying(Array{sum(operate(Operator::multiply, rows, other).array("").data, size_of(shape_)), shape_});
  }

  Found of_short_sum(const Expression& comprehension) {
    constexpr std::size_t most_terms = 64;
    if (comprehension.kind != Expression::Kind::comprehension || comprehension.operands.size() != 2)
      return std::nullopt;
    const Expression& source = comprehension.operands[1];
    if (mentions(source, varying_)) return std::nullopt;
    const IndexSet set(evaluate(source, scope_));
    if (set.size() > most_terms) return std::nullopt;
    Value total = Array{broadcast(0.0, size_of(shape_)), shape_};
    for (std::size_t k = 0; k < set.size(); ++k) {
      Columns term(shape_, scope_, depth_);
      term.varying_ = varying_;
      term.bind(source.label, {set[k]});
      const auto values = term.singles({comprehension.operands.data(), 1});
      if (!values || std::ranges::any_of(values->front().array("").data->values, is_missing)) return std::nullopt;
      total = operate(Operator::add, total, values->front());
    }
    return varying(total);
  }

  Found of_user_function(const Closure& function, const Expression& call) {
    constexpr std::size_t most_depth = 4;
    const std::span<const Expression> arguments = call.arguments();
    if (!function.only_expression() || depth_ == most_depth || arguments.size() != function.parameters().size())
      return std::nullopt;
    Columns body(shape_, function.surroundings(), depth_ + 1);
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      const Found argument = arguments[k].label ? std::nullopt : of(arguments[k]);
      if (!argument) return std::nullopt;
      body.bind(function.parameters()[k].label, *argument);
    }
    Replay* replay = scope_.context.replay;
    if (!replay) return body.of(*function.only_expression());
    const Temporarily inside(replay->callers, replay->callers.with(call.span, scope_));
    return body.of(*function.only_expression());
  }

  Found of_call(const Expression& call) {
    const std::span<const Expression> written_arguments = call.arguments();
    const Value* function =
        call.operands[0].kind == Expression::Kind::name ? function_named(call.operands[0].name, scope_) : nullptr;
    if (function)
      return function->object<Closure>() ? of_user_function(*function->object<Closure>(), call) : std::nullopt;
    const Builtin* builtin = native_called(call).builtin;
    if (!builtin || builtin->name() == "is_missing") return std::nullopt;
    if (builtin->name() == "dot") return of_product(written_arguments);
    if (builtin->name() == "sum")
      return written_arguments.size() == 1 ? of_short_sum(written_arguments[0]) : std::nullopt;
    const bool picks_of_two = written_arguments.size() == 2 && (builtin->name() == "min" || builtin->name() == "max");
    const auto values = builtin->kind == "Elementwise" || picks_of_two ? singles(written_arguments) : std::nullopt;
    if (!values || (values->size() == 1 && (builtin->name() == "min" || builtin->name() == "max"))) return std::nullopt;
    Arguments arguments;
    for (const Value& value : *values) arguments.list.push_back({value});
    return varying(builtin->call(arguments.bind(builtin->signature)));
  }

  Shape shape_;
  Scope scope_;
  std::vector<Symbol> varying_;
  std::size_t depth_;
};

template <typename Result, typename Use>
std::optional<Result> attempt(const Passes& passes, Scope& scope, Use use) {
  constexpr std::size_t least_in_a_call = 32;  // fewer known numbers are quicker one at a time
  Context& context = scope.context;
  const std::size_t count = passes.count(), samples_before = context.samples_taken;
  if (!context.takes_shortcuts || count < (context.calls.point ? least_in_a_call : 2)) return std::nullopt;
  try {
    Columns columns(passes.shape(), scope);
    std::size_t inner = count;
    for (const Passes::Dimension& dimension : passes.dimensions) {
      const Array* labels = dimension.set.labels();
      if (!labels) return std::nullopt;
      inner /= dimension.set.size();
      if (!dimension.index) continue;
      const Expr column = passes.dimensions.size() == 1
                              ? labels->data
                              : tile(repeat_each(labels->data, inner), count / inner / dimension.set.size());
      columns.bind(dimension.index, {Array{column, passes.shape(), labels->element, labels->why_text}, true});
    }
    for (const Statement* local : passes.locals) {
      const Found value = columns.of(local->parts[1]);
      if (!value) return std::nullopt;
      columns.bind(local->parts[0].name, *value);
    }
    std::optional<Result> result = use(columns);
    return context.samples_taken == samples_before ? result : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<Array> array_by_columns(const Expression& expression, const Passes& passes, Scope& scope) {
  if (!mentions(expression, passes.names())) return std::nullopt;
  return attempt<Array>(passes, scope, [&](Columns& columns) {
    const Found found = columns.of(expression);
    return found && found->varies ? std::optional(found->value.array("")) : std::nullopt;
  });
}

std::optional<Value> distribution_by_columns(const Expression& expression, const Passes& passes, Scope& scope,
                                             bool allows_rows) {
  return attempt<Value>(passes, scope, [&](Columns& columns) { return columns.distribution(expression, allows_rows); });
}

}  // namespace bmod
