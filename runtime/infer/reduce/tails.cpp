#include "runtime/infer/reduce/tails.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lang/graph/affine.hpp"
#include "lang/graph/fractions.hpp"
#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/closed_forms.hpp"

namespace bmod {
namespace {

// The order of a tail like an Exponential's, which has every moment though its exponential has not. A Normal's is inf.
constexpr double every_power = 1e9;

// What only orders proper parts has their tails.
double tail_index_of(const Unknown& unknown) {
  const Dist& prior = unknown.prior;
  const bool has_proper_parts = !prior.parts.empty() && std::ranges::all_of(prior.parts, &Dist::is_normalised);
  return prior.is_normalised() || has_proper_parts ? prior.tail_index() : 0;
}

bool is_bounded(const Expr& e) { return std::isfinite(e.range().high - e.range().low); }

// Whether the node can outgrow every power of its arguments.
bool may_explode(const Expr& node) {
  if (node.known() || is_bounded(node)) return false;
  if (node.is(Op::divide)) return !node.arg(1).known();
  if (node.is(Op::log)) return node.arg(0).range().low <= 0 && shown_denominator(node.arg(0)) != 0;
  if (node.is(Op::power)) return !node.arg(1).known() || node.arg(1).range().low < 0 || node.arg(1).range().high > 4;
  return node.is(Op::exp) || node.is(Op::expm1) || node.is(Op::tan) || node->kind == Kind::special ||
         (node->kind == Kind::trisolve && !node.arg(0).known()) || (node->custom && node->custom->divisor(node)) ||
         (node->kind == Kind::reduce && node->op == Op::multiply) || as_scan(node) != nullptr;
}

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

// Unknowns that are not among these count as light.
double moment_order(const Expr& f, std::span<const Unknown> forms) {
  KeyMap<double> orders;
  const auto order_of = [&](const Expr& e) {
    for (const Expr& node : topological({&e, 1}, [&](const Expr& open) { return !orders.contains(open.key()); })) {
      if (orders.contains(node.key())) continue;
      std::vector<double> args;
      for (const Expr& arg : node->args) args.push_back(orders.at(arg.key()));
      orders[node.key()] = is_bounded(node) ? infinity : order_from(node, args);
    }
    return orders.at(e.key());
  };
  for (const Unknown& form : forms) {
    double order = std::min(tail_index_of(form), form.prior.traits().is_gaussian ? infinity : every_power);
    for (const Expr& parameter : form.prior.expressions()) order = std::min(order, order_of(parameter));
    orders[form.node.key()] = is_bounded(form.node) ? infinity : order;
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

bool may_outgrow_tails(std::span<const Expr> roots) {
  return std::ranges::any_of(topological(roots, [](const Expr& node) { return !is_bounded(node); }), may_explode);
}

UnknownSet heavy_unknowns(const Expr& f, std::span<const Unknown> unknowns, double order) {
  UnknownSet heavy;
  for (const Unknown& unknown : unknowns) {
    if (tail_index_of(unknown) < infinity && !is_bounded(unknown.node) && depends_on(f, unknown.node))
      heavy.insert(unknown.node);
  }
  return heavy.size() > 0 && moment_order(f, unknowns) > order ? UnknownSet() : heavy;
}

// If |f| has a mean, then by Fubini's theorem it has one at almost any fixed value of an unknown.
Expr ClosedForms::with_tails_exposed(const Expr& f, std::span<const Unknown> unknowns) const {
  constexpr std::size_t most_tried = 64;  // each reads the whole graph
  const auto has_mean = [&](const Expr& e) {
    return (unknowns.empty() ? moment_order(e, needed_by({&e, 1})) : moment_order(e, unknowns)) > 1;
  };
  if (has_mean(f)) return {};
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
  return exposed.key() == f.key() || has_mean(exposed) ? Expr() : exposed;
}

}  // namespace bmod
