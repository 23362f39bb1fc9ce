#include "runtime/infer/reduce/tiny_shapes.hpp"

#include <algorithm>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/monotone.hpp"
#include "lang/graph/overflow.hpp"
#include "lang/graph/walk.hpp"
#include "stdlib/distributions/log_space.hpp"
#include "stdlib/distributions/rows.hpp"
#include "stdlib/distributions/scalar/in_logs.hpp"

namespace bmod {
namespace {

// Above these, under one draw in 1e7 underflows, or is rounded to 1.
constexpr double underflowing_shape = 0.025, rounding_shape = 0.45;

// For each element, or for all alike.
Expr has_tiny_shape(const Dist& prior) {
  const auto is_below = [&](std::string_view shape, double least) {
    const Expr value = prior.parameter(shape);
    return value.known() ? less(value, least) : 0.0;
  };
  if (prior.is(FamilyId::gamma) || prior.is(FamilyId::inverse_gamma)) return is_below("shape", underflowing_shape);
  if (prior.is(FamilyId::beta)) return either(is_below("alpha", underflowing_shape), is_below("beta", rounding_shape));
  const Expr shares = prior.is(FamilyId::dirichlet) ? is_below("alpha", underflowing_shape) : 0.0;
  return shares.is_all(0) ? 0.0 : every_row(shares, prior.width, prior.count);
}

InLogs with_prior(const Unknown& unknown, Dist prior, const std::function<Expr(const Expr&)>& value) {
  Unknown logs = unknown;
  logs.node = Expr::unknown(combine(unknown.node.key(), key_of("in logs")), unknown.node.size());
  logs.prior = std::move(prior);
  logs.before_data.reset();
  return {logs, value(logs.node)};
}

// 1 - p, where that has digits that p has not.
Expr complement_of(const Expr& p) {
  const Expr logit = logit_within(p);
  return logit ? inv_logit(-logit) : Expr();
}

// It takes two to tie.
std::optional<double> tiny_numbers_that_spoil(const Expr& node) {
  if (node->custom ? node->custom->reads_only_order() : node->kind == Kind::map && is_comparison(node->op)) return 2;
  return node.is(Op::log) || node.is(Op::log1p) || node.is(Op::divide) ? std::optional(1.0) : std::nullopt;
}

Expr sharpened(const Expr& node, std::vector<Expr> args) {
  if (node->custom && node->custom->reads_only_order()) args[0] = order_before_rounding(args[0]);
  if (node->kind != Kind::map) return rebuild(node, std::move(args));
  if (node.is(Op::log)) return log_of(args[0]);
  if (node.is(Op::log1p) && args[0].is(Op::negate)) return log_complement(args[0].arg(0));
  if (const Expr rest = node.is(Op::subtract) && args[0].is_all(1) ? complement_of(args[1]) : Expr()) return rest;
  return map_without_overflow(node->op, std::move(args));
}

}  // namespace

std::optional<InLogs> in_logs(const Unknown& unknown) {
  const Dist& prior = unknown.prior;
  const std::size_t size = prior.size();
  if (has_tiny_shape(prior).is_all(0)) return std::nullopt;
  if (prior.is(FamilyId::gamma)) {
    return with_prior(unknown, make_log_gamma(prior.parameter("shape"), size),
                      [&](const Expr& z) { return exp(z - log(prior.parameter("rate"))); });
  }
  if (prior.is(FamilyId::inverse_gamma)) {
    return with_prior(unknown, make_log_gamma(prior.parameter("shape"), size),
                      [&](const Expr& z) { return exp(log(prior.parameter("scale")) - z); });
  }
  if (prior.is(FamilyId::beta)) {
    return with_prior(unknown, make_logit_beta(prior.parameter("alpha"), prior.parameter("beta"), size), inv_logit);
  }
  const Expr shapes = every_row(prior.parameter("alpha"), prior.width, prior.count);
  return with_prior(unknown, make_log_gamma(shapes, size),
                    [&](const Expr& z) { return exp(z - along_rows(logsumexp(z, prior.count), prior.width)); });
}

bool needs_logs(std::span<const Unknown> unknowns, std::span<const Expr> asked) {
  Substitution by_logs;
  std::vector<const Unknown*> tiny;
  for (const Unknown& unknown : unknowns) {
    if (const auto wider = asked.empty() ? std::nullopt : in_logs(unknown))
      by_logs.set(tiny.emplace_back(&unknown)->node, wider->value);
  }
  return !tiny.empty() && std::ranges::any_of(topological(asked), [&](const Expr& node) {
    const std::optional<double> least = tiny_numbers_that_spoil(node);
    double count = 0;
    for (const Unknown* unknown : least ? tiny : decltype(tiny)()) {
      const Expr is_tiny = has_tiny_shape(unknown->prior);
      for (const std::size_t i : elements_used({&node, 1}, unknown->node)) count += is_tiny.value(i);
    }
    return least && count >= *least && read_through_logs(by_logs(node)).key() != by_logs(node).key();
  });
}

Expr read_through_logs(const Expr& e) {
  KeyMap<Expr> done;
  for (const Expr& node : topological({&e, 1})) {
    std::vector<Expr> args;
    for (const Expr& arg : node->args) args.push_back(done.at(arg.key()));
    done[node.key()] = args.empty() ? node : broadcast(sharpened(node, std::move(args)), node.size());
  }
  return done.at(e.key());
}

}  // namespace bmod
