#include "lang/graph/known_logs.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"

namespace bmod {
namespace {

constexpr double least_kept = 1e-300;

Expr beside(const Expr& values, const Expr& logs) {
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

// NaN where an argument or the result is negative.
Expr logs_of_result(const Node& node) {
  std::vector<Expr> logs;
  for (const Expr& arg : node.args) logs.push_back(arg->logs ? arg->logs : log(arg));
  if (node.kind == Kind::gather) return gather(logs[0], node.index);
  if (node.kind == Kind::concat) return concat(std::move(logs));
  if (node.kind == Kind::reduce && node.op == Op::add) return logsumexp(logs[0], node.size);
  if (node.kind == Kind::reduce && node.op == Op::multiply) return sum(logs[0], node.size);
  if (node.kind != Kind::map) return {};
  switch (node.op) {
    case Op::multiply:
    case Op::times_or_zero: return logs[0] + logs[1];
    case Op::divide: return logs[0] - logs[1];
    case Op::power: return times_or_zero(node.args[1], logs[0]);
    case Op::sqrt: return logs[0] / 2;
    case Op::add: return logaddexp(logs[0], logs[1]);
    case Op::subtract: return logs[0] + log1mexp(logs[1] - logs[0]);
    default: return {};
  }
}

}  // namespace

Expr with_known_logs(const Node& node, const Expr& folded) {
  if (node.kind == Kind::map && node.op == Op::exp) {
    const auto is_lost = [](double x) { return (x < -690 && x > -infinity) || (x < 0 && x > -1e-10); };
    return std::ranges::any_of(node.args[0].values(), is_lost) ? beside(folded, Expr(node.args[0]->values)) : folded;
  }
  const auto is_positive = [](const Expr& arg) { return arg.range().low > 0; };
  if (node.op == Op::multiply && folded.range().low < least_kept && std::ranges::all_of(node.args, is_positive)) {
    if (const Expr logs = logs_of_result(node)) return beside(folded, logs);
  }
  if (std::ranges::none_of(node.args, [](const Expr& arg) { return static_cast<bool>(arg->logs); })) return folded;
  if (node.kind == Kind::map && node.op == Op::log) {
    const Expr& logs = node.args[0]->logs;
    return select(equal(logs, logs), logs, folded);
  }
  const Expr logs = logs_of_result(node);
  if (!logs) return folded;
  if (node.op != Op::divide && node.op != Op::power && node.op != Op::sqrt) return beside(folded, logs);
  // A ratio or a root may come back into range.
  const Expr least = min(Expr(node.args[0]->values), Expr(node.args[node.op == Op::divide ? 1 : 0]->values));
  const Expr is_lost = both(less(least, least_kept), equal(logs, logs));
  return beside(select(is_lost, Expr(exp(logs)->values), folded), logs);
}

}  // namespace bmod
