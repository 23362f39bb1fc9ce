#include "runtime/infer/diagnose/rounding.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/forward.hpp"

namespace bmod {
namespace {

bool is_log_gamma(const Expr& x) { return x->special && (x->special->name == "lgamma" || x->special->name == "lbeta"); }

// It may tend to a limit, and then a difference from that limit is all rounding.
bool may_level_off(const Expr& x, int depth = 2) {
  if (x.is(Op::exp) || x.is(Op::power) || x.is(Op::sqrt) || x.is(Op::tanh) || x.is(Op::cos)) return true;
  const auto may = [&](const Expr& arg) { return may_level_off(arg, depth - 1); };
  return depth > 0 && (x.is(Op::multiply) || x.is(Op::divide) || x->kind == Kind::gather) &&
         std::ranges::any_of(x->args, may);
}

// The nodes whose last digit may decide the density.
KeySet fragile_nodes(const Part& part, std::span<const Expr> nodes) {
  KeySet fragile;
  for (const Expr& node : nodes) {
    if (node.is(Op::power) && node.arg(0).is(Op::add) && !node.arg(1).known()) fragile.insert(node.arg(0).key());
    if (!node.is(Op::subtract)) continue;
    for (const std::size_t k : {0, 1}) {
      const Expr& other = node.arg(1 - k);
      if (may_level_off(node.arg(k)) && (!other.known() || other.is_all(1))) fragile.insert(node.arg(k).key());
    }
  }
  std::vector<Expr> factors;
  for (const Term& term : part.terms) {
    if (term.kind == Term::Kind::factor || term.kind == Term::Kind::prior_factor) factors.push_back(term.value);
  }
  for (const Expr& node : topological(factors, [](const Expr& e) { return !e.is(Op::select); })) {
    if (is_log_gamma(node)) fragile.insert(node.key());
  }
  return fragile;
}

// The last of the nodes, with each fragile one a digit or two smaller. Smaller, so that a chance stays a chance.
Expr rounded_otherwise(std::span<const Expr> nodes, const KeySet& fragile) {
  KeyMap<Expr> moved;
  std::size_t count = 0;
  for (const Expr& node : nodes) {
    std::vector<Expr> args;
    for (const Expr& arg : node->args) args.push_back(moved.at(arg.key()));
    Expr same = args.empty() ? node : rebuild(node, std::move(args));
    if (fragile.contains(node.key())) same = same * (1 - 0x1p-53 * static_cast<double>(1 + count++ % 3));
    moved[node.key()] = std::move(same);
  }
  return moved.at(nodes.back().key());
}

}  // namespace

std::optional<Diagnostic> doubt_about_cancelling_terms(const Part& part,
                                                       const std::function<Points(std::size_t)>& draws) {
  constexpr std::size_t count = 128;
  constexpr double negligible_change = 0.1;
  const Expr log_likelihood = part.log_likelihood();
  const std::vector<Expr> nodes = topological({&log_likelihood, 1});
  const KeySet fragile = fragile_nodes(part, nodes);
  if (fragile.empty()) return std::nullopt;
  const Points points = draws(count);
  if (points.count == 0) return std::nullopt;
  const std::vector<double> changes = values_at(abs(rounded_otherwise(nodes, fragile) - log_likelihood), points);
  if (std::ranges::count_if(changes, [](double change) { return change > negligible_change; }) < 2) return std::nullopt;
  return Diagnostic{
      fmt::format("at some plausible values of {}, a formula cancels to little more than rounding", part.names()),
      "write it with `expm1`, `log1p` or a built-in family, or use a firmer prior", part.terms.back().span};
}

std::optional<Diagnostic> doubt_about_huge_counts(const Expr& e, const Points& points) {
  constexpr double largest_count = 0x1p53, negligible_share = 1e-3;
  const auto may_be_huge = [&](const Expr& x) {
    return x.range().whole && std::max(x.range().high, -x.range().low) > largest_count;
  };
  std::vector<Expr> tests;
  for (const Expr& node : topological({&e, 1})) {
    if (node->kind != Kind::map || !may_be_huge(node.arg(0))) continue;
    const Expr size = abs(node.arg(0));
    if (node.is(Op::modulo)) tests.push_back(less(largest_count, size));
    if ((node.is(Op::subtract) || is_comparison(node->op)) && may_be_huge(node.arg(1)))
      tests.push_back(both(less(largest_count, size), less(abs(node.arg(0) - node.arg(1)), 1e-15 * size)));
  }
  if (tests.empty()) return std::nullopt;
  const auto rounded = std::ranges::count(values_at(reduce(Op::max, concat(std::move(tests))), points), 1.0);
  if (static_cast<double>(rounded) <= negligible_share * static_cast<double>(points.count)) return std::nullopt;
  return Diagnostic{"this rests on the last digits of a count beyond 2^53, which are rounded away",
                    "ask about its size instead, or count in larger units"};
}

}  // namespace bmod
