// Functions that bring an array down to one value, or to one for each row or column.
#include <array>
#include <cmath>

#include "lang/base/limits.hpp"
#include "stdlib/functions/grouping.hpp"
#include "stdlib/functions/operands.hpp"
#include "stdlib/functions/order.hpp"
#include "stdlib/functions/runs.hpp"
#include "stdlib/functions/sections.hpp"

namespace bmod {
namespace {

std::size_t kept_axis(const Bound& call, const Shape& shape) {
  std::size_t axis = 0;
  if (call.array("per").element == Element::text) {
    const std::string name = call.string("per");
    axis = name == "row" ? 1 : name == "column" ? 2 : 0;
    if (axis != 0 && has_columns_first(call["x"])) axis = 3 - axis;
  } else {
    axis = call.count("per");
  }
  if (axis == 0) throw wrong_argument(call, "per", "\"row\", \"column\" or the number of an axis");
  if (axis > shape.size()) {
    throw argument_error(call, "per", fmt::format("keeps axis {}, but `x` is {}", axis, call["x"].describe()))
        .hint("leave out `per` to reduce over all the elements");
  }
  return axis - 1;
}

Runs runs_of(const Bound& call) {
  const Array x = complete_numbers(call, "x");
  if (!call.has("per")) return Runs(x);
  const Array rows = as_matrix(x);
  return Runs(rows, kept_axis(call, rows.shape));
}

// For a statistic that is easily taken for a question about the posterior. `question` has {} for the expression.
Runs sample_of(const Bound& call, std::string_view question) {
  const Argument& x = *call.find("x");
  const Array* array = x.value.boxed_array();
  if (array && array->shape.empty() && !array->data.known()) {
    const std::string_view name = x.span ? x.span.text() : "x";
    throw Error("`{}` reduces over the elements of an array, but `{}` is a single unknown", call.callee(), name)
        .hint("for its posterior, write {}", fmt::format(fmt::runtime(question), name))
        .at(x.span);
  }
  if (x.value.object() && x.value.object()->field(call.callee())) {
    throw wrong_argument(call, "x", "an array").hint("write .{} after it", call.callee());
  }
  return runs_of(call);
}

Runs filled_runs_of(const Bound& call) {
  Runs runs = runs_of(call);
  if (runs.width == 0) throw argument_error(call, "x", "has no elements");
  return runs;
}

template <Op op>
Value total(const Bound& call) {
  const Runs runs = runs_of(call);
  return runs.result(runs.reduced(op));
}

Value mean(const Bound& call) {
  const Runs runs = sample_of(call, "E({})");
  return runs.result(runs.mean());
}

Value variance(const Bound& call) {
  const Runs runs = sample_of(call, "Var({})");
  return runs.result(runs.variance());
}

Value standard_deviation(const Bound& call) {
  const Runs runs = sample_of(call, "SD({})");
  return runs.result(sqrt(runs.variance()));
}

// Type 7 of Hyndman and Fan (1996): linear between the order statistics on either side of (n - 1) q.
Expr quantiles(const Runs& runs, std::span<const double> levels) {
  limits::check_array_size(static_cast<double>(runs.count) * static_cast<double>(levels.size()));
  if (runs.width == 0) return broadcast(not_a_number, runs.count * levels.size());
  Index below, above;
  std::vector<double> shares;
  for (std::size_t run = 0; run < runs.count; ++run) {
    for (const double level : levels) {
      const double rank = level * static_cast<double>(runs.width - 1);
      below.push_back(run * runs.width + static_cast<std::size_t>(rank));
      above.push_back(run * runs.width + static_cast<std::size_t>(std::ceil(rank)));
      shares.push_back(rank - std::floor(rank));
    }
  }
  const Expr order = sorted_positions(runs.data, runs.count, runs.width, Direction::increasing);
  const Expr low = pick(runs.data, gather(order, std::move(below)));
  const Expr high = pick(runs.data, gather(order, std::move(above)));
  const Expr share(std::move(shares));
  return share.is_all(0) ? low : select(equal(low, high), low, (1 - share) * low + share * high);
}

Value median(const Bound& call) {
  const Runs runs = sample_of(call, "posterior({}).quantile(0.5)");
  return runs.result(quantiles(runs, std::array{0.5}));
}

Value quantile(const Bound& call) {
  const Runs runs = sample_of(call, "posterior({}).quantile(q)");
  const Array q = known_numbers(call, "q");
  if (q.shape.size() > 1) throw wrong_argument(call, "q", "a number or a vector");
  for (const double level : q.data.values()) {
    if (!(level >= 0 && level <= 1)) throw argument_error(call, "q", "must be from 0 to 1, not " + written(level));
  }
  Array result = runs.result(quantiles(runs, q.data.values()));
  result.shape.insert(result.shape.end(), q.shape.begin(), q.shape.end());
  return result;
}

template <Op op>
Value extreme(const Bound& call) {
  if (call.rest().empty()) {
    const Runs runs = filled_runs_of(call);
    return runs.result(runs.reduced(op));
  }
  if (call.has("per")) throw argument_error(call, "per", "applies to one array, not to several");
  Array result = call.numbers("x");
  for (const Argument* other : call.rest()) {
    result = elementwise(std::array{result, other->value.numbers(fmt::format("an argument of `{}`", call.callee()))},
                         [](std::vector<Expr> pair) { return map(op, std::move(pair)); });
  }
  return result;
}

template <Direction direction>
Value index_of_first(const Bound& call) {
  const Runs runs = filled_runs_of(call);
  if (runs.within.size() > 1) {
    throw wrong_argument(call, "x", "a vector, or a matrix with `per`").hint("write per=\"row\" or per=\"column\"");
  }
  const Axis axis = runs.within.empty() ? Axis(1) : runs.within[0];
  const Expr positions = sorted_positions(runs.data, runs.count, 1, direction);
  if (positions.known() && has_nan(positions)) throw argument_error(call, "x", "holds nan, which has no order");
  return runs.result(pick(tile(Expr(axis.labels()), runs.count), positions), axis.element());
}

// `any` is the greatest of the truth values and `all` the least.
template <Op op>
Value truth_of(const Bound& call) {
  const Runs runs = runs_of(call);
  if (runs.width == 0) return runs.result(broadcast(op == Op::min ? 1.0 : 0.0, runs.count), Element::boolean);
  const Range range = runs.data.range();
  const bool is_truth = range.whole && range.low >= 0 && range.high <= 1;
  return runs.result(reduce(op, is_truth ? runs.data : not_equal(runs.data, 0), runs.count), Element::boolean);
}

// With `by` or `weights`, a reduction goes a group at a time, unless it has a formula for all groups at once.
template <Value (*plain)(const Bound&)>
Value grouped(const Bound& call) {
  return call.has("by") || call.has("weights") ? Groups(call).each(call, plain) : plain(call);
}

template <Value (*plain)(const Bound&), Expr (Groups::*formula)() const>
Value grouped(const Bound& call) {
  if (!call.has("by") && !call.has("weights")) return plain(call);
  const Groups groups(call);
  return Array{(groups.*formula)(), groups.shape};
}

constexpr Builtin row(std::string_view signature, std::string_view help, std::string_view example,
                      Value (*call)(const Bound&), std::optional<Op> reduces = {}, bool averages = false) {
  return {signature, "Reductions", help, example, call, {}, reduces, averages};
}

constexpr std::array reduction_builtins{
    row("sum(x, per=, by=, weights=)", "The sum of the elements.", "sum([[1, 2], [3, 4]], per=\"row\")",
        grouped<total<Op::add>, &Groups::total>, Op::add),
    row("prod(x, per=, by=, weights=)", "The product of the elements.", "prod(1..5)", grouped<total<Op::multiply>>,
        Op::multiply),
    row("mean(x, per=, by=, weights=)", "The mean of the elements. For a posterior mean, see E.", "mean([1, 2, 6])",
        grouped<mean, &Groups::mean>, Op::add, true),
    row("var(x, per=, by=, weights=)", "The variance of the elements, with n - 1.", "var([1, 2, 6])",
        grouped<variance, &Groups::variance>),
    row("sd(x, per=, by=, weights=)", "The standard deviation of the elements, with n - 1.", "sd([1, 2, 6])",
        grouped<standard_deviation, &Groups::sd>),
    row("median(x, per=, by=, weights=)", "The middle element, or the mean of the middle two.", "median([1, 2, 6, 9])",
        grouped<median>),
    row("quantile(x, q, per=, by=, weights=)", "Quantiles of the elements, interpolated as in R and NumPy.",
        "quantile(1..9, [0.25, 0.75])", grouped<quantile>),
    row("min(x, ..., per=, by=)", "The least element; of several arguments, the least at each position.",
        "min([1, 5], 3)", grouped<extreme<Op::min>>, Op::min),
    row("max(x, ..., per=, by=)", "The greatest element; of several arguments, the greatest at each position.",
        "max([1, 5, 3])", grouped<extreme<Op::max>>, Op::max),
    row("argmin(x, per=)", "The index or label of the least element; the first, in a tie.", "argmin([4, 1, 7])",
        index_of_first<Direction::increasing>),
    row("argmax(x, per=)", "The index or label of the greatest element; the first, in a tie.",
        "argmax({tea: 2, coffee: 3})", index_of_first<Direction::decreasing>),
    row("any(x, per=, by=)", "Whether some element is true.", "any([1, 5] > 3)", grouped<truth_of<Op::max>>),
    row("all(x, per=, by=)", "Whether every element is true.", "all([1, 5] > 3)", grouped<truth_of<Op::min>>),
    row("logsumexp(x, per=, by=, weights=)", "log(sum(exp(x))), without overflow.", "logsumexp([1000, 1001])",
        grouped<total<Op::logaddexp>>),
};

}  // namespace

std::span<const Builtin> reduction_functions() { return reduction_builtins; }

}  // namespace bmod
