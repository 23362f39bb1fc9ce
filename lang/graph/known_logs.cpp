#include "lang/graph/known_logs.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/fold.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

bool tells_more(double value, double log) {
  return !std::isinf(log) && (!is_in_range(value) || std::abs(std::log(value) - log) > 1e-13 * std::abs(log));
}

bool is_lost(const Expr& known, std::size_t i) { return needs_log(known, i) && !is_in_range(known.value(i)); }

Expr running_logs(const Node& node, const Expr& logs) {
  std::vector<double> sums = logs->values;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    if (i % (sums.size() / node.dimensions.rows) > 0) sums[i] = apply(Op::logaddexp, sums[i - 1], sums[i]);
  }
  return Expr(std::move(sums));
}

// Each argument is measured against its greatest element.
Expr logs_of_sums(const Node& node, std::span<const Expr> logs) {
  std::vector<Expr> shares;
  std::vector<std::span<const double>> args;
  Expr unit = 0.0;
  for (const Expr& each : logs) {
    const Expr top = reduce(Op::max, each);
    args.push_back(shares.emplace_back(exp(each - top)).values());
    unit = unit + top;
  }
  const Expr sums(fold_values(node, args));
  return select(less(least_kept, sums), log(sums) + unit, not_a_number);
}

// NaN where an argument or the result is negative.
Expr logs_of_result(const Node& node) {
  if (node.kind == Kind::map && node.op == Op::exp) return node.args[0];
  std::vector<Expr> logs;
  for (const Expr& arg : node.args) logs.push_back(arg->logs ? arg->logs : log(arg));
  if (node.kind == Kind::map && node.op == Op::select) return select(node.args[0], logs[1], logs[2]);
  if (node.kind == Kind::gather) return gather(logs[0], node.index);
  if (node.kind == Kind::concat) return concat(std::move(logs));
  if (node.kind == Kind::reduce && node.op == Op::add) return logsumexp(logs[0], node.size);
  if (node.kind == Kind::reduce && node.op == Op::multiply) return sum(logs[0], node.size);
  if (node.kind == Kind::reduce) return node.op == Op::logaddexp ? Expr() : reduce(node.op, logs[0], node.size);
  if (node.kind == Kind::pick) return pick(logs[0], node.args[1]);
  if (node.kind == Kind::cumsum) return running_logs(node, logs[0]);
  if (node.kind == Kind::scatter_add || node.kind == Kind::matmul) return logs_of_sums(node, logs);
  if (node.kind != Kind::map) return {};
  switch (node.op) {
    case Op::multiply:
    case Op::times_or_zero: return logs[0] + logs[1];
    case Op::divide: return logs[0] - logs[1];
    case Op::power: return times_or_zero(node.args[1], logs[0]);
    case Op::abs: return logs[0];
    case Op::square: return 2 * logs[0];
    case Op::min:
    case Op::max: return map(node.op, std::move(logs));
    case Op::sqrt: return logs[0] / 2;
    case Op::add: return logaddexp(logs[0], logs[1]);
    case Op::subtract: return logs[0] + log1mexp(logs[1] - logs[0]);
    default: return {};
  }
}

bool loses_digits(const Node& node, const Expr& folded) {
  const Range range = folded.range();
  if (node.kind == Kind::reduce)
    return node.op == Op::multiply && node.args[0].range().low > 0 &&
           !(is_in_range(range.low) && is_in_range(range.high));
  if (node.kind != Kind::map) return false;
  const auto rounds_to_one = [](double x) { return x < 0 && x > -1e-10; };
  if (node.op == Op::exp && std::ranges::any_of(node.args[0].values(), rounds_to_one)) return true;
  if (node.op != Op::multiply && node.op != Op::divide && node.op != Op::power && node.op != Op::square &&
      node.op != Op::exp)
    return false;
  if (range.low >= least_kept && range.high < infinity) return false;
  for (std::size_t i = 0; i < node.size; ++i) {
    if (leaves_range(node.op, node.args[0].value(i), node.args.back().value(i), folded.value(i))) return true;
  }
  return false;
}

// Where plain arithmetic lost nothing, it has the last word: logs would leave a little of 30 - 30.
Expr where_needed(const Node& node, const Expr& folded, const Expr& logs) {
  std::vector<double> kept = broadcast(logs, node.size)->values;
  for (std::size_t i = 0; i < node.size && node.kind == Kind::map && node.op != Op::exp; ++i) {
    if (std::ranges::none_of(node.args, [&](const Expr& arg) { return needs_log(arg, i); }) &&
        !leaves_range(node.op, node.args[0].value(i), node.args.back().value(i), folded.value(i)))
      kept[i] = folded.value(i) == 0 ? -infinity : std::log(folded.value(i));
  }
  return Expr(std::move(kept), logs.size() == node.size ? logs->errors : std::vector<double>());
}

// A result may come back into range.
Expr restored(const Node& node, const Expr& folded, const Expr& logs) {
  std::vector<double> is_back(node.size);
  for (std::size_t i = 0; i < node.size; ++i) {
    const bool rests_on_lost = std::ranges::any_of(node.args, [&](const Expr& arg) {
      const std::size_t run = node.kind == Kind::reduce ? arg.size() / node.size : 1;
      return std::ranges::any_of(consecutive(run, i * run), [&](std::size_t k) { return is_lost(arg, k); });
    });
    is_back[i] = rests_on_lost && !std::isnan(logs.value(i)) ? 1 : 0;
  }
  const Expr found = exp(logs);
  return select(Expr(std::move(is_back)), Expr(found->values, found->errors), folded);
}

// Only two lost numbers: a test against 0 or infinity asks whether a double can still hold the one.
Expr compared_by_logs(const Node& node, const Expr& folded) {
  const Expr &a = node.args[0], &b = node.args[1];
  std::vector<double> values = folded->values;
  for (std::size_t i = 0; i < node.size; ++i) {
    if (is_lost(a, i) && is_lost(b, i) && !std::isunordered(a->logs.value(i), b->logs.value(i)))
      values[i] = apply(node.op, a->logs.value(i), b->logs.value(i));
  }
  return Expr(std::move(values), folded->errors);
}

}  // namespace

bool needs_log(const Expr& known, std::size_t i) {
  return known->logs && tells_more(known.value(i), known->logs.value(i));
}

bool drifts_out_of_range(std::span<const double> path) {
  const auto any_beyond = [&](double low, double high) {
    return std::ranges::any_of(path, [&](double x) { return x > low && x < high; });
  };
  return (any_beyond(0, 1e-250) && !std::ranges::all_of(path, is_in_range)) ||
         (any_beyond(1e250, infinity) && std::ranges::count(path, infinity) > 0);
}

Expr with_logs(const Expr& values, const Expr& logs) {
  auto node = std::make_shared<Node>();
  node->key = combine(values.key(), logs.key());
  node->size = values.size();
  node->values = values->values;
  node->errors = values->errors;
  node->range = {values.range().low, values.range().high, false};
  node->holds_nan = values->holds_nan;
  node->logs = broadcast(logs, values.size());
  return Expr(std::shared_ptr<const Node>(std::move(node)));
}

Expr with_known_logs(const Node& node, const Expr& folded) {
  const bool has_logs = std::ranges::any_of(node.args, [](const Expr& arg) { return static_cast<bool>(arg->logs); });
  if (!has_logs && !loses_digits(node, folded)) return folded;
  const bool is_map = node.kind == Kind::map;
  if (is_map && node.op == Op::log) {
    const Expr& logs = node.args[0]->logs;
    return select(equal(logs, logs), logs, folded);
  }
  if (is_map && is_comparison(node.op)) return compared_by_logs(node, folded);
  const Expr found = logs_of_result(node);
  // A 0 that has lost its log must not pass for a true one.
  if (!found) {
    const bool has_no_zero = std::ranges::all_of(folded.values(), is_in_range);
    if (has_no_zero || (is_map && is_logical(node.op)) || node.kind == Kind::custom) return folded;
    return with_logs(folded, select(less(least_kept, folded), log(folded), not_a_number));
  }
  const Expr logs = where_needed(node, folded, found);
  const bool scales = (is_map || node.kind == Kind::reduce) &&
                      (node.op == Op::multiply || node.op == Op::divide || node.op == Op::power ||
                       node.op == Op::sqrt || (is_map && node.op == Op::subtract && folded->holds_nan));
  const Expr values = has_logs && scales ? restored(node, folded, logs) : folded;
  const auto is_needed = [&](std::size_t i) { return tells_more(values.value(i), logs.value(i)); };
  return std::ranges::any_of(consecutive(node.size), is_needed) ? with_logs(values, logs) : values;
}

}  // namespace bmod
