#include <algorithm>
#include <cmath>

#include "runtime/kernel/rewrite/rules.hpp"

namespace bmod::kernel {
namespace {

constexpr std::size_t shortest_to_split = 8;
constexpr int deepest = 32;

// Large known terms cancel against the others. Row by row that loses less than between whole sums.
bool is_large(const Expr& term) {
  const Range range = term.range();
  return term.known() && std::max(-range.low, range.high) * static_cast<double>(term.size()) > 1e8;
}

// The sum of known weights times x, where x is a short array spread out.
Expr with_weights_added_first(const Expr& weights, const Expr& x) {
  const bool is_spread = x->kind == Kind::gather || is_known_times_vector(x);
  if (!is_spread || !weights.known() || 2 * x->args.back().size() > x.size()) return {};
  const Expr& source = x->args.back();
  const Expr totals = x->kind == Kind::gather
                          ? scatter_add(weights, x->index, source.size())
                          : matmul(broadcast(weights, x.size()), x.arg(0), {1, x.size(), source.size()});
  return is_finite(totals) ? sum(times_or_zero(totals, source)) : Expr();
}

Expr whole(const Expr& x) {
  const bool is_product = (x.is(Op::multiply) || x.is(Op::times_or_zero)) && x.arg(0).size() == x.arg(1).size();
  const std::size_t known = is_product && x.arg(1).known() ? 1 : 0;
  const Expr total =
      is_product ? with_weights_added_first(x.arg(known), x.arg(1 - known)) : with_weights_added_first(1.0, x);
  return total ? total : sum(x);
}

class Summer {
 public:
  Summer(const Rewriter& graph, std::size_t count) : graph_(graph), count_(static_cast<double>(count)) {}

  Expr total(const Expr& x, int depth) const {
    if (x.size() == 1) return count_ * graph_.now(x);
    const bool splits = depth < deepest && graph_.usage().is_private(x);
    const Expr split = splits ? by_parts(x, depth + 1) : Expr();
    return split ? split : whole(graph_.now(x));
  }

 private:
  Expr by_parts(const Expr& x, int depth) const {
    if (x->kind != Kind::map) return {};
    const Expr &a = x.arg(0), &b = x->args.back();
    switch (x->op) {
      case Op::add:
      case Op::subtract: return is_large(a) || is_large(b) ? Expr() : map(x->op, {total(a, depth), total(b, depth)});
      case Op::square: return sum_of_squares(graph_, a);
      case Op::select: return selected(x, depth);
      default: {
        Scaled scaled(x);
        if (scaled.array.get() == x.get()) return {};
        if (!scaled.scale.known()) scaled.scale = graph_.now(scaled.scale);
        return scaled.applied_to(total(scaled.array, depth));
      }
    }
  }

  Expr selected(const Expr& x, int depth) const {
    const Expr& condition = graph_.now(x, 0);
    if (condition.size() == 1) return select(condition, total(x.arg(1), depth), total(x.arg(2), depth));
    // One impossible row makes the whole impossible.
    if (x.arg(2).is_all(-infinity)) return select(whole(negation(condition)), -infinity, total(x.arg(1), depth));
    return {};
  }

  const Rewriter& graph_;
  double count_;
};

// The sums of x in each group of `sums`, if each of its parts is a known multiple of one number for each group.
class GroupSummer {
 public:
  GroupSummer(const Rewriter& graph, const Expr& sums) : graph_(graph), sums_(sums) {}

  Expr totals(const Expr& x, int depth) const {
    const Expr& now = graph_.now(x);
    if (now.known()) return is_large(now) ? Expr() : added(now);
    if (x.size() == 1) return times_or_zero(added(1.0), now);
    if (now->kind == Kind::gather) return spread(1.0, now);
    if (x->kind != Kind::map || depth == deepest) return {};
    const Expr &a = x.arg(0), &b = x->args.back();
    if (x.is(Op::add) || x.is(Op::subtract)) {
      const Expr left = totals(a, depth + 1), right = left ? totals(b, depth + 1) : Expr();
      return right ? map(x->op, {left, right}) : Expr();
    }
    if (!x.is(Op::multiply) && !x.is(Op::times_or_zero)) return {};
    return a.known() ? spread(a, graph_.now(b)) : b.known() ? spread(b, graph_.now(a)) : Expr();
  }

 private:
  Expr added(const Expr& weights) const {
    return scatter_add(broadcast(weights, sums_->index->size()), sums_->index, sums_.size());
  }

  Expr spread(const Expr& weights, const Expr& x) const {
    if (x->kind != Kind::gather || !is_finite(weights)) return {};
    const Index &groups = *sums_->index, &places = *x->index;
    Index sources(sums_.size());
    for (std::size_t i = 0; i < groups.size(); ++i) sources[groups[i]] = places[i];
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (sources[groups[i]] != places[i]) return {};
    }
    return times_or_zero(added(weights), gather(x.arg(0), std::move(sources)));
  }

  const Rewriter& graph_;
  const Expr& sums_;
};

}  // namespace

Expr with_sum_split(const Rewriter& graph, const Expr& node) {
  if (node->kind == Kind::scatter_add && node.arg(0).size() >= std::max(2 * node.size(), shortest_to_split))
    return GroupSummer(graph, node).totals(node.arg(0), 0);
  if (node->kind != Kind::reduce || node->op != Op::add || node.size() != 1) return {};
  const Expr& terms = node.arg(0);
  return terms.size() < shortest_to_split ? Expr() : Summer(graph, terms.size()).total(terms, 0);
}

}  // namespace bmod::kernel
