#include "lang/values/operators.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "lang/base/dates.hpp"
#include "lang/base/limits.hpp"
#include "lang/base/text.hpp"
#include "lang/graph/known_logs.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/overflow.hpp"
#include "lang/values/levels.hpp"

namespace bmod {
namespace {

struct OperatorRow {
  Op op = Op::add;
  bool swaps = false;
};

// In the order of Operator. The empty rows are `in`, `..` and `@`.
constexpr std::array<OperatorRow, 17> operator_rows{{{Op::logical_or},
                                                     {Op::logical_and},
                                                     {Op::equal},
                                                     {Op::not_equal},
                                                     {Op::less},
                                                     {Op::less_equal},
                                                     {Op::less, true},
                                                     {Op::less_equal, true},
                                                     {},
                                                     {},
                                                     {Op::add},
                                                     {Op::subtract},
                                                     {Op::multiply},
                                                     {Op::divide},
                                                     {Op::modulo},
                                                     {},
                                                     {Op::power}}};

const OperatorRow& row_of(Operator op) { return operator_rows[static_cast<std::size_t>(op)]; }

Element result_element(Op op) { return is_comparison(op) || is_logical(op) ? Element::boolean : Element::number; }

void refuse_distribution(const Value& value) {
  if (!value.object() || value.object()->describe() != "a distribution") return;
  throw Error("a distribution is not a number, so it cannot be computed with or compared")
      .hint("draw an unknown from it with `~`, as in x ~ Normal(0, 1), and use x");
}

// Texts and numbers are never equal, so comparing them is a slip.
void check_comparable(const Array& a, const Array& b, std::string_view how) {
  if ((a.element == Element::text) == (b.element == Element::text) || all_missing(a.data) || all_missing(b.data))
    return;
  if (const auto& why = a.why_text ? a.why_text : b.why_text) throw Error(*why);
  throw Error("`{}` cannot mix text with numbers", how).hint("number(x) and text(x) convert one into the other");
}

Value membership(const Array& items, const Array& set) {
  check_comparable(items, set, "in");
  const std::size_t n = items.data.size(), m = set.data.size();
  if (items.data.known() && set.data.known()) {
    std::vector<double> sorted = set.data->values, found = items.data->values;
    std::erase_if(sorted, [](double x) { return std::isnan(x); });
    std::ranges::sort(sorted);
    for (double& item : found)
      item = is_missing(item) ? item : !std::isnan(item) && std::ranges::binary_search(sorted, item) ? 1 : 0;
    return Array{Expr(std::move(found)), items.shape, Element::boolean};
  }
  if (m == 0 || n == 0) return Array{broadcast(0.0, n), items.shape, Element::boolean};
  // A run of whole numbers is a window, whose chance a cdf gives.
  const Range run = set.data.range();
  if (set.data.known() && run.whole && items.data.range().whole && m > 2 &&
      set.data.key() == operate(Operator::range, run.low, std::min(run.high, run.low + static_cast<double>(m)))
                            .array("")
                            .data.key()) {
    return Array{both(less_equal(run.low, items.data), less_equal(items.data, run.high)), items.shape,
                 Element::boolean};
  }
  return Array{reduce(Op::max, equal(repeat_each(items.data, m), tile(set.data, n)), n), items.shape, Element::boolean};
}

Value whole_range(const Value& first, const Value& last) {
  const auto [low, high] = range_ends(first, last);
  limits::check_array_size(high - low + 1);
  std::vector<double> values(high < low ? 0 : static_cast<std::size_t>(high - low + 1));
  std::iota(values.begin(), values.end(), low);
  Axis axis(values.size());
  if (!first.extent_of() != !last.extent_of()) axis.identity = last.extent_of() ? last.extent_of() : first.extent_of();
  return Array{Expr(std::move(values)), {std::move(axis)}};
}

const LevelOrder* common_ranks(const Array& a, const Array& b) {
  if (is_ranked(a) && is_ranked(b) && order_of(a)->codes != order_of(b)->codes)
    throw Error("these two have different levels, so they cannot be ordered against each other");
  return is_ranked(a) ? order_of(a) : is_ranked(b) ? order_of(b) : nullptr;
}

// ISO dates are ordered by their moments, and other texts only if they are ranked levels.
Array moments_of(const Array& dates, std::string_view how) {
  if (!dates.data.known()) throw NeedsKnownValue("`{}` orders only known dates; compare days(...) instead", how);
  std::vector<double> moments = dates.data->values;
  for (double& moment : moments) {
    if (is_missing(moment)) continue;
    const std::optional<Date> date = iso_date_in(text_of(moment));
    if (!date) {
      throw Error("`{}` orders numbers and ISO dates, such as \"2024-03-31\", but one side has the text {}", how,
                  written(moment, Element::text))
          .hint("days(x) turns dates in other spellings into numbers");
    }
    moment = date->days();
  }
  return {Expr(std::move(moments)), dates.shape};
}

bool is_written_text(const Value& value) {
  return value.scalar() && value.scalar()->element == Element::text && !is_missing(value.scalar()->value);
}

bool holds_texts(const Value& value) {
  if (const Scalar* single = value.scalar()) return single->element == Element::text || is_missing(single->value);
  return value.boxed_array() &&
         (value.boxed_array()->element == Element::text || all_missing(value.boxed_array()->data));
}

// Short known vectors, as a simulator makes at every draw, need none of the checks below.
std::optional<Value> on_plain_numbers(Operator op, const Value& left, const Value& right) {
  constexpr std::size_t longest = 1000;
  const Array* model = left.boxed_array() ? left.boxed_array() : right.boxed_array();
  if (!model || model->shape.size() != 1 || model->data.size() > longest) return std::nullopt;
  const auto numbers_in = [&](const Value& side) -> std::span<const double> {
    if (side.scalar() && side.scalar()->element != Element::text) return {&side.scalar()->value, 1};
    const Array* array = side.boxed_array();
    const bool fits = array && array->element != Element::text && is_just_numbers(array->data) &&
                      array->shape.size() == 1 && array->shape[0].is_bare() && array->data.size() == model->data.size();
    return fits ? array->data.values() : std::span<const double>();
  };
  const auto [operation, swaps] = row_of(op);
  const std::span a = numbers_in(swaps ? right : left), b = numbers_in(swaps ? left : right);
  if (a.empty() || b.empty() || op <= Operator::logical_and || op == Operator::member || op == Operator::range)
    return std::nullopt;
  std::vector<double> values(model->data.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double x = a[a.size() == 1 ? 0 : i], y = b[b.size() == 1 ? 0 : i];
    values[i] = apply(operation, x, y);
    if (leaves_range(operation, x, y, values[i])) return std::nullopt;
  }
  return Value::vector(std::move(values), result_element(operation));
}

void refuse_lost_digits(const Value& dividend) {
  const Scalar* single = dividend.scalar();
  const Array* array = dividend.boxed_array();
  if (single ? single->element == Element::text : !array || array->element == Element::text) return;
  for (const double x : single ? std::span(&single->value, 1) : array->data.values()) {
    if (std::abs(x) <= largest_count || !std::isfinite(x)) continue;
    throw Error("`%` needs the last digits of {}, but beyond 2^53 they are rounded away", written(x))
        .hint("take the remainder after each step, so that the numbers stay smaller");
  }
}

Value operate_on_arrays(Operator op, const Value& left, const Value& right) {
  refuse_distribution(left);
  refuse_distribution(right);
  if (op == Operator::range) return whole_range(left, right);
  const OperatorRow& row = row_of(op);
  const bool takes_text = op == Operator::equal || op == Operator::not_equal || op == Operator::member;
  const std::string what = fmt::format("each side of `{}`", spelling(op));
  const bool orders_texts = is_comparison(row.op) && !takes_text && holds_texts(left) && holds_texts(right);
  const LevelOrder* ranks = orders_texts ? common_ranks(left.array(what), right.array(what)) : nullptr;
  if (op == Operator::add && (is_written_text(left) || is_written_text(right)))
    throw Error("`+` adds numbers, but one side is a text")
        .hint("join(a, b) joins texts, and number(x) reads one as a number");
  const auto side = [&](const Value& value) {
    if (ranks != nullptr) return ranks_in(*ranks, value.array(what));
    if (orders_texts) return moments_of(value.array(what), spelling(op));
    return takes_text ? value.array(what) : is_logical(row.op) ? truths(value, what) : value.numbers(what);
  };
  const std::array sides{side(left), side(right)};
  if (op == Operator::member) return membership(sides[0], sides[1]);
  check_comparable(sides[0], sides[1], spelling(op));
  const auto formula = [&](std::vector<Expr> args) {
    if (row.swaps) std::swap(args[0], args[1]);
    return map_without_overflow(row.op, std::move(args));
  };
  return elementwise(sides, formula, result_element(row.op));
}

}  // namespace

// Loops in functions and simulators spend their time on single known numbers, which need no graph.
Value operate(Operator op, const Value& left, const Value& right) {
  if (op == Operator::modulo) refuse_lost_digits(left);
  const Scalar *a = left.scalar(), *b = right.scalar();
  if (a && b && a->element != Element::text && b->element != Element::text && op != Operator::member &&
      op != Operator::range &&
      (op > Operator::logical_and || (a->element == Element::boolean && b->element == Element::boolean))) {
    const OperatorRow& row = row_of(op);
    const double result = row.swaps ? apply(row.op, b->value, a->value) : apply(row.op, a->value, b->value);
    if (leaves_range(row.op, a->value, b->value, result)) return operate_on_arrays(op, left, right);
    // A length that is shifted still follows its axis.
    if ((op == Operator::add || op == Operator::subtract) && !left.extent_of() != !right.extent_of())
      return Value::extent(result, left.extent_of() ? left.extent_of() : right.extent_of());
    return Scalar{result, result_element(row.op)};
  }
  const Array* set = op == Operator::member && a ? right.boxed_array() : nullptr;
  if (set && set->data.known() && set->element == a->element && !is_missing(a->value)) {
    return Value::boolean(std::ranges::find(set->data.values(), a->value) != set->data.values().end());
  }
  if (auto quick = on_plain_numbers(op, left, right)) return std::move(*quick);
  return operate_on_arrays(op, left, right);
}

Value negated(const Value& value) {
  if (const Scalar* single = value.scalar(); single && single->element != Element::text)
    return apply(Op::negate, single->value);
  refuse_distribution(value);
  const Array array = value.numbers("what follows `-`");
  return Array{-array.data, array.shape};
}

Value logical_not(const Value& value) {
  if (const Scalar* single = value.scalar(); single && single->element == Element::boolean) {
    return Scalar{apply(Op::logical_not, single->value), Element::boolean};
  }
  const Array array = truths(value, "what follows `not`");
  return Array{negation(array.data), array.shape, Element::boolean};
}

Value chosen(const Value& condition, const Value& yes, const Value& no) {
  const Array test = truths(condition, "the condition of `if`");
  if (test.shape.empty() && yes.record() && no.record() && yes.record()->names == no.record()->names) {
    Record result = *yes.record();
    for (std::size_t k = 0; k < result.values.size(); ++k)
      result.values[k] = chosen(condition, result.values[k], no.record()->values[k]);
    return result;
  }
  if (yes.object() || no.object()) {
    throw NeedsKnownValue(
        Diagnostic{fmt::format("`if` can choose {} only by one known condition", (yes.object() ? yes : no).describe()),
                   "put the `if` inside the parameters, as in Normal(if c then a else b, 1), or write a Mixture"});
  }
  const std::array arrays{test, yes.array("each side of `if`"), no.array("each side of `if`")};
  check_comparable(arrays[1], arrays[2], "if");
  const Element a = arrays[all_missing(arrays[1].data) ? 2 : 1].element,
                b = arrays[all_missing(arrays[2].data) ? 1 : 2].element;
  return elementwise(
      arrays, [](std::vector<Expr> args) { return map(Op::select, std::move(args)); }, a == b ? a : Element::number);
}

Array truths(const Value& value, std::string_view what) {
  refuse_distribution(value);
  Array array = value.array(what);
  const Range range = array.data.range();
  if (array.element == Element::boolean || all_missing(array.data) ||
      (array.element == Element::number && range.whole && range.low >= 0 && range.high <= 1)) {
    return array;
  }
  throw Error("{} must be true or false, but it is {}", what, value.describe())
      .hint("write a comparison, such as x > 0 or x == 1");
}

std::pair<double, double> range_ends(const Value& first, const Value& last) {
  const auto end = [](const Value& value) {
    if (!value.known()) throw NeedsKnownValue("the ends of a range must be known: no length may depend on an unknown");
    const double number = value.number("each end of a range");
    if (const auto whole = whole_number(number)) return static_cast<double>(*whole);
    if (std::abs(number) > largest_count) limits::check_array_size(std::abs(number));
    throw Error("the ends of a range must be whole numbers, but one is {}", written(number))
        .hint("linspace(a, b, n) gives evenly spaced numbers, and a <= x <= b tests an interval");
  };
  return {end(first), end(last)};
}

}  // namespace bmod
