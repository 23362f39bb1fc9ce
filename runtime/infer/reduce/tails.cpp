// Whether a mean exists. The graph shows which moments surely do, and where it leaves a doubt the numbers decide.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "lang/graph/affine.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/closed_forms.hpp"

namespace bmod {
namespace {

// The order of a tail like an Exponential's, which has every moment though its exponential has not. A Normal's is inf.
constexpr double every_power = 1e9;

// An order below which the node's moments exist, given those of its arguments.
double order_from(const Expr& node, std::span<const double> args) {
  const double least = args.empty() ? infinity : std::ranges::min(args);
  if (node->kind == Kind::map) {
    switch (node->op) {
      case Op::divide:
        return node.arg(1).known() || node.arg(1).range().low > 0 || node.arg(1).range().high < 0 ? args[0] : 0;
      case Op::multiply: return 1 / (1 / args[0] + 1 / args[1]);  // by Hölder's inequality
      case Op::square: return least / 2;
      case Op::sqrt: return least * 2;
      case Op::abs:
      case Op::min:
      case Op::max:
      case Op::softplus: return least;
      default: break;
    }
  }
  const bool is_linear = is_linear_in(node, [&](std::size_t k) { return args[k] < infinity; });
  return is_linear || least == infinity ? least : 0;
}

// Unknowns that have no closed form count as light: quadrature and the Pareto k of draws judge those.
double moment_order(const Expr& f, std::span<const Unknown> forms) {
  KeyMap<double> orders;
  const auto order_of = [&](const Expr& e) {
    for (const Expr& node : topological({&e, 1}, [&](const Expr& open) { return !orders.contains(open.key()); })) {
      if (orders.contains(node.key())) continue;
      std::vector<double> args;
      for (const Expr& arg : node->args) args.push_back(orders.at(arg.key()));
      orders[node.key()] = std::isfinite(node.range().high - node.range().low) ? infinity : order_from(node, args);
    }
    return orders.at(e.key());
  };
  for (const Unknown& form : forms) {
    double order = std::min(form.prior.tail_index(), form.prior.traits().is_gaussian ? infinity : every_power);
    for (const Expr& parameter : form.prior.expressions()) order = std::min(order, order_of(parameter));
    orders[form.node.key()] = std::isfinite(form.node.range().high - form.node.range().low) ? infinity : order;
  }
  return order_of(f);
}

// A value off the centre for each element. No two are at the same level, so no sum of them cancels.
Expr off_centre(const Dist& prior, double& steps) {
  std::vector<double> values(prior.size());
  for (double& level : values) level = 0.6 + 0.3 * std::sqrt(std::fmod(++steps * std::numbers::phi, 1));
  const Expr levels(std::move(values));
  if (const std::optional<Spread> spread = prior.spread(); spread && spread->standard)
    return spread->location + spread->scale * levels;
  const Expr quantile = prior.width == 1 && prior.support().is_continuous() ? prior.quantile(levels) : Expr();
  const Expr mean = quantile ? Expr() : prior.mean();
  return mean ? mean + levels : quantile;
}

}  // namespace

// If |f| has a mean, then by Fubini's theorem it has one at almost any fixed value of an unknown.
Expr ClosedForms::with_tails_exposed(const Expr& f) const {
  constexpr std::size_t most_tried = 64;  // each reads the whole graph
  if (moment_order(f, needed_by({&f, 1})) > 1) return {};
  Expr exposed = f;
  double steps = 0;
  KeySet tried;
  while (tried.size() < most_tried) {
    const std::vector<const Unknown*> open = childless(exposed);
    const auto next = std::ranges::find_if(open, [&](const Unknown* u) { return tried.insert(u->node.key()).second; });
    if (next == open.end()) break;
    const Expr& node = (*next)->node;
    if ((*next)->prior.tail_index() <= 1 || !AffineReader({&node, 1}).accepts(exposed)) continue;
    if (const Expr value = off_centre((*next)->prior, steps)) exposed = Substitution(node, value)(exposed);
  }
  return exposed.key() == f.key() || moment_order(exposed, needed_by({&exposed, 1})) > 1 ? Expr() : exposed;
}

}  // namespace bmod
