#include "runtime/infer/reduce/tiny_shapes.hpp"

#include <algorithm>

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

bool is_below(const Dist& prior, std::string_view shape, double least) {
  const Expr value = prior.parameter(shape);
  return value.known() && value.range().low < least;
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

bool reads_small_digits(const Expr& node) {
  if (node->custom) return node->custom->reads_only_order();
  return node->kind == Kind::map &&
         (is_comparison(node->op) || node.is(Op::log) || node.is(Op::log1p) || node.is(Op::divide));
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
  if (prior.is(FamilyId::gamma) && is_below(prior, "shape", underflowing_shape)) {
    return with_prior(unknown, make_log_gamma(prior.parameter("shape"), size),
                      [&](const Expr& z) { return exp(z - log(prior.parameter("rate"))); });
  }
  if (prior.is(FamilyId::inverse_gamma) && is_below(prior, "shape", underflowing_shape)) {
    return with_prior(unknown, make_log_gamma(prior.parameter("shape"), size),
                      [&](const Expr& z) { return exp(log(prior.parameter("scale")) - z); });
  }
  if (prior.is(FamilyId::beta) &&
      (is_below(prior, "alpha", underflowing_shape) || is_below(prior, "beta", rounding_shape))) {
    return with_prior(unknown, make_logit_beta(prior.parameter("alpha"), prior.parameter("beta"), size), inv_logit);
  }
  if (prior.is(FamilyId::dirichlet) && is_below(prior, "alpha", underflowing_shape)) {
    const Expr shapes = every_row(prior.parameter("alpha"), prior.width, prior.count);
    return with_prior(unknown, make_log_gamma(shapes, size),
                      [&](const Expr& z) { return exp(z - along_rows(logsumexp(z, prior.count), prior.width)); });
  }
  return std::nullopt;
}

bool needs_logs(std::span<const Unknown> unknowns, std::span<const Expr> asked) {
  Substitution by_logs;
  for (const Unknown& unknown : unknowns) {
    if (const auto wider = asked.empty() ? std::nullopt : in_logs(unknown)) by_logs.set(unknown.node, wider->value);
  }
  if (by_logs.empty()) return false;
  return std::ranges::any_of(topological(asked), [&](const Expr& node) {
    if (!reads_small_digits(node)) return false;
    const Expr plain = by_logs(node);
    return plain.key() != node.key() && read_through_logs(plain).key() != plain.key();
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
