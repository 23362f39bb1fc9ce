#include "runtime/infer/reduce/thresholds.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "stdlib/distributions/family.hpp"

namespace bmod {
namespace {

// The tightest of the bounds, as an end of an interval that is open below and closed above.
Expr tightest(std::span<const Window::Bound> bounds, bool is_upper, const Support& support) {
  Expr end = is_upper ? infinity : -infinity;
  for (const Window::Bound& bound : bounds) {
    const Expr at = bound.included == is_upper ? bound.at : just_below(support, bound.at);
    end = end.known() && end.is_all(is_upper ? infinity : -infinity) ? at : is_upper ? min(end, at) : max(end, at);
  }
  return end;
}

bool add_comparison(Window& window, const Expr& comparison, const std::function<bool(const Expr&)>& varies) {
  if (!comparison.is(Op::less) && !comparison.is(Op::less_equal) && !comparison.is(Op::equal)) return false;
  const Expr &left = comparison.arg(0), &right = comparison.arg(1);
  const bool on_left = varies(left), on_both = on_left && varies(right);
  const Expr quantity = on_both ? left - right : on_left ? left : right;
  const Expr bound = on_both ? Expr(0.0) : on_left ? right : left;
  if (window.quantity && (window.quantity.key() != quantity.key() || window.exactly || comparison.is(Op::equal)))
    return false;
  window.quantity = quantity;
  if (comparison.is(Op::equal)) {
    window.exactly = bound;
  } else {
    (on_left ? window.upper : window.lower).push_back({bound, comparison.is(Op::less_equal)});
  }
  return true;
}

}  // namespace

bool is_truth(const Expr& e) { return e.range().whole && e.range().low >= 0 && e.range().high <= 1; }

bool has_thresholds(const Expr& e) {
  return std::ranges::any_of(topological({&e, 1}),
                             [](const Expr& node) { return node.is(Op::less) || node.is(Op::less_equal); });
}

std::vector<Expr> conjuncts(const Expr& event, bool of_all_elements) {
  std::vector<Expr> found, pending{event};
  while (!pending.empty()) {
    const Expr e = pending.back();
    pending.pop_back();
    const bool is_all = e->kind == Kind::reduce && e->op == Op::min && is_truth(e.arg(0));
    const bool is_spread = e->kind == Kind::concat || (e->kind == Kind::gather && e.arg(0).size() == 1);
    const bool is_test_of_truth = e.is(Op::not_equal) && is_truth(e.arg(0)) && e.arg(1).is_all(0);
    if (is_test_of_truth) {
      pending.push_back(e.arg(0));
    } else if (e.is(Op::logical_and) || (of_all_elements && (is_all || is_spread))) {
      pending.insert(pending.end(), e->args.rbegin(), e->args.rend());
    } else {
      found.push_back(e);
    }
  }
  return found;
}

std::vector<Expr> Window::limits() const {
  std::vector<Expr> all{side};
  if (exactly) all.push_back(exactly);
  for (const Bound& bound : lower) all.push_back(bound.at);
  for (const Bound& bound : upper) all.push_back(bound.at);
  return all;
}

std::optional<Window> read_window(const Expr& event, const std::function<bool(const Expr&)>& varies) {
  Window window;
  for (const Expr& conjunct : conjuncts(event)) {
    if (!varies(conjunct)) {
      window.side = both(window.side, conjunct);
    } else if (!add_comparison(window, conjunct, varies)) {
      return std::nullopt;
    }
  }
  return window.quantity ? std::optional(window) : std::nullopt;
}

Expr holds_at(const Window& window, const Expr& value) {
  Expr holds = window.exactly ? both(window.side, equal(value, window.exactly)) : window.side;
  for (const Window::Bound& bound : window.lower)
    holds = both(holds, (bound.included ? less_equal : less)(bound.at, value));
  for (const Window::Bound& bound : window.upper)
    holds = both(holds, (bound.included ? less_equal : less)(value, bound.at));
  return holds;
}

Window solved_for(Window window, const Expr& offset, const Expr& slope, bool is_positive) {
  for (Window::Bound& bound : window.lower) bound.at = (bound.at - offset) / slope;
  for (Window::Bound& bound : window.upper) bound.at = (bound.at - offset) / slope;
  if (window.exactly) window.exactly = (window.exactly - offset) / slope;
  if (!is_positive) window.lower.swap(window.upper);
  return window;
}

Expr probability(const Window& window, const Dist& dist) {
  const Support support = dist.support();
  Expr log_mass;
  if (!window.exactly) {
    log_mass = log_mass_between(dist, tightest(window.lower, false, support), tightest(window.upper, true, support));
  } else if (support.is_continuous()) {
    return 0.0;
  } else if (support.is_discrete()) {
    const std::size_t size = std::max(dist.count, window.exactly.size());
    log_mass = (dist.count == size ? dist : dist.take(Index(size))).log_density(broadcast(window.exactly, size));
  } else {
    log_mass = log_mass_between(dist, just_below(support, window.exactly), window.exactly);
    const std::size_t size = std::max(dist.count, window.exactly.size());
    const Dist each = dist.count == size ? dist : dist.take(Index(size));
    if (log_mass) log_mass = select(each.family->is_atom(each, broadcast(window.exactly, size)), log_mass, -infinity);
  }
  return log_mass ? times_or_zero(window.side, exp(log_mass)) : Expr();
}

}  // namespace bmod
