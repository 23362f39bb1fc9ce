#include "runtime/infer/diagnose/rounding.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/graph/ode/ode.hpp"
#include "runtime/infer/forward.hpp"

namespace bmod {
namespace {

bool is_log_gamma(const Expr& x) { return x->special && (x->special->name == "lgamma" || x->special->name == "lbeta"); }

// It may tend to a limit, and then a difference from that limit is all rounding.
bool may_level_off(const Expr& x, int depth = 2) {
  if (x.is(Op::exp) || x.is(Op::power) || x.is(Op::sqrt) || x.is(Op::tanh) || x.is(Op::cos)) return true;
  const auto may = [&](const Expr& arg) { return may_level_off(arg, depth - 1); };
  const bool adds = x.is(Op::add) || (x->kind == Kind::reduce && x->op == Op::add);  // as chances do, up to 1
  const bool passes = x.is(Op::multiply) || x.is(Op::divide) || x->kind == Kind::gather || x->kind == Kind::concat;
  return depth > 0 && (adds || passes) && std::ranges::any_of(x->args, may);
}

bool is_log_of_sum(const Expr& x) {
  return (x->kind == Kind::map || x->kind == Kind::reduce) && x->op == Op::logaddexp;
}

// The nodes whose last digit may decide the density.
KeySet fragile_nodes(const Part& part, std::span<const Expr> nodes) {
  KeySet fragile;
  for (const Expr& node : nodes) {
    if (node.is(Op::power) && node.arg(0).is(Op::add) && !node.arg(1).known()) fragile.insert(node.arg(0).key());
    if (node.is(Op::log1mexp) && is_log_of_sum(node.arg(0))) fragile.insert(node.arg(0).key());
    if (!node.is(Op::subtract)) continue;
    for (const std::size_t k : {0, 1}) {
      const Expr& other = node.arg(1 - k);
      if (other.is_all(1) ? may_level_off(node.arg(k), 4) : !other.known() && may_level_off(node.arg(k)))
        fragile.insert(node.arg(k).key());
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

// An exponential has the rounding of its exponent too.
Expr roundings_in(const Expr& x, int depth = 2) {
  if (x.is(Op::exp)) return 1 + min(abs(x.arg(0)), 700.0) / 2;
  if (depth == 0 || !(x.is(Op::multiply) || x.is(Op::divide))) return 1.0;
  return max(roundings_in(x.arg(0), depth - 1), roundings_in(x.arg(1), depth - 1));
}

// The last of the nodes, with each fragile one a digit or two smaller. Smaller, so that a chance stays a chance.
Expr rounded_otherwise(std::span<const Expr> nodes, const KeySet& fragile) {
  KeyMap<Expr> moved;
  std::size_t count = 0;
  for (const Expr& node : nodes) {
    std::vector<Expr> args;
    for (const Expr& arg : node->args) args.push_back(moved.at(arg.key()));
    Expr same = args.empty() ? node : rebuild(node, std::move(args));
    if (fragile.contains(node.key())) {
      const Expr share = 0x1p-53 * static_cast<double>(1 + count++ % 3) * roundings_in(node);
      same = is_log_of_sum(node) ? same - share : same * (1 - share);
    }
    moved[node.key()] = std::move(same);
  }
  return moved.at(nodes.back().key());
}

Expr exponential_factor_of(const Expr& x, int depth = 2) {
  if (x.size() > 1 && (x.is(Op::exp) || x.is(Op::power))) return x;
  if (depth == 0 || !(x.is(Op::multiply) || x.is(Op::divide))) return {};
  const Expr first = exponential_factor_of(x.arg(0), depth - 1);
  return first ? first : exponential_factor_of(x.arg(1), depth - 1);
}

// Whether nothing at this node gives one value a chance of its own.
bool keeps_values_apart(const Part& part, const Expr& node) {
  if (node->kind == Kind::unknown)
    return part.find(node) != nullptr && part.find(node)->prior.support().is_continuous();
  if (node.known()) return std::ranges::count(node.values(), 0.0) == 0;
  return !node.range().whole && !node->custom && !node.is(Op::min) && !node.is(Op::max) && !node.is(Op::select) &&
         node->kind != Kind::scatter_add;
}

}  // namespace

Expr offset_exponent_in(const Expr& e) {
  std::vector<Expr> exponents{0.0};
  for (const Expr& node : topological({&e, 1})) {
    if (!(node.is(Op::multiply) || node.is(Op::divide)) || node.arg(0).known() || node.arg(1).known()) continue;
    const Expr power = exponential_factor_of(node, 3);
    if (!power) continue;
    const Expr sizes = abs(log(abs(power))), least = reduce(Op::min, sizes);
    const Expr is_offset = less(reduce(Op::max, abs(log(abs(node)))), least / 2);
    exponents.push_back(select(is_offset, reduce(Op::max, sizes), 0.0));
  }
  return reduce(Op::max, concat(std::move(exponents)));
}

Diagnostic offset_too_far(const Part& part) {
  return {
      fmt::format("at plausible values of {}, an exponential is too huge or too tiny to compute with", part.names()),
      "count the predictor from a typical value, as in `a * exp(r * (year - 2000))`",
      part.terms.empty() ? Span() : part.terms.back().span};
}

std::optional<Diagnostic> doubt_about_offset_exponentials(const Part& part,
                                                          const std::function<Points(std::size_t)>& draws) {
  constexpr std::size_t count = 64;
  const Expr exponent = offset_exponent_in(part.log_likelihood());
  if (exponent.known()) return std::nullopt;
  const Points points = draws(count);
  const auto is_too_far = [](double x) { return x > largest_safe_exponent; };
  if (points.count == 0 || std::ranges::none_of(values_at(exponent, points), is_too_far)) return std::nullopt;
  return offset_too_far(part);
}

Expr rounding_of_chances_in(const Part& part) {
  std::vector<Expr> factors;
  for (const Term& term : part.terms) {
    if (term.kind == Term::Kind::factor) factors.push_back(term.value);
  }
  if (factors.empty()) return {};
  const Expr total = sum(concat(std::move(factors)));
  const std::vector<Expr> nodes = topological({&total, 1});
  KeySet fragile;
  for (const Expr& node : nodes) {
    const bool is_log = node.is(Op::log) || node.is(Op::log1mexp);
    if (is_log && node.arg(0).is(Op::subtract) && std::ranges::none_of(node.arg(0)->args, &Expr::known))
      fragile.insert(node.arg(0).arg(1).key());
  }
  return fragile.empty() ? Expr() : abs(rounded_otherwise(nodes, fragile) - total);
}

std::optional<Diagnostic> doubt_about_cancelling_terms(const Part& part,
                                                       const std::function<Points(std::size_t)>& draws) {
  constexpr std::size_t count = 128;
  constexpr double negligible_change = 0.02;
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
      "write it with `expm1`, `log1p`, `.sf` or a built-in family, or use a firmer prior", part.terms.back().span};
}

Expr is_within_error_of_solves(const Expr& e) {
  const std::vector<Expr> solves = solves_in({&e, 1});
  if (solves.empty()) return {};
  std::vector<Expr> gaps;
  for (const Expr& node : topological({&e, 1}, std::not_fn(is_solve))) {
    if (node->kind == Kind::map && is_comparison(node->op)) gaps.push_back(node.arg(0) - node.arg(1));
    if (node.is(Op::log) && (node.arg(0).is(Op::subtract) || node.arg(0).is(Op::add))) gaps.push_back(node.arg(0));
  }
  std::erase_if(gaps, [](const Expr& gap) { return solves_in({&gap, 1}).empty(); });
  if (gaps.empty()) return {};
  const Expr all = concat(std::move(gaps));
  return reduce(Op::max, less(abs(all), abs(solves_with_errors_added(solves)(all) - all)));
}

std::optional<Diagnostic> doubt_about_rounded_ties(const std::function<Part()>& part, const Expr& e,
                                                   const Points& points, bool is_infinite) {
  constexpr std::size_t count = 1000, telling = 3;
  const std::string advice = "declare the unknowns on a log or logit scale, or give them firmer priors";
  std::vector<Expr> tests;
  std::optional<Part> under;
  const auto never_ties = [&](const Expr& x) {
    if (x.known() || x.range().whole) return false;
    if (!under) under = part();
    return std::ranges::all_of(topological({&x, 1}),
                               [&](const Expr& node) { return keeps_values_apart(*under, node); });
  };
  const auto is_at = [](const Expr& x, double limit) {
    return less(abs(x - limit), std::numeric_limits<double>::min());
  };
  for (const Expr& node : topological({&e, 1})) {
    const bool sorts = node->custom && node->custom->reads_only_order();
    const bool compares =
        node->kind == Kind::map && is_comparison(node->op) && !node.arg(0).known() && !node.arg(1).known();
    if (!(sorts || compares) || !std::ranges::all_of(node->args, never_ties)) continue;
    for (const double limit : {0, 1})
      tests.push_back(sorts ? less(1, sum(is_at(node.arg(0), limit)))
                            : both(is_at(node.arg(0), limit), is_at(node.arg(1), limit)));
  }
  if (is_infinite && never_ties(e))
    return Diagnostic{"this is infinite only where a draw has been rounded, to 0, to 1 or beyond a double's range",
                      advice};
  if (tests.empty()) return std::nullopt;
  const std::vector<double> tied = values_at(reduce(Op::max, concat(std::move(tests))), evenly_spread(points, count));
  if (std::cmp_less(std::ranges::count(tied, 1.0), telling)) return std::nullopt;
  return Diagnostic{"this compares numbers that some draws round alike, to 0 or to 1", advice};
}

std::optional<Diagnostic> doubt_about_huge_counts(const Expr& e, const Points& points) {
  constexpr double negligible_share = 1e-3;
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
