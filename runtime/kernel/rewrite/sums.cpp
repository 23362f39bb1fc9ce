#include <algorithm>
#include <cmath>

#include "runtime/kernel/rewrite/rules.hpp"

namespace bmod::kernel {
namespace {

constexpr std::size_t shortest_worthwhile = 8;
constexpr int deepest = 32;

// Large known terms cancel against the others. Row by row that loses less than between whole sums.
bool is_large(const Expr& term) {
  const Range range = term.range();
  return term.known() && std::max(-range.low, range.high) * static_cast<double>(term.size()) > 1e8;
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
  static Expr whole(const Expr& x) {
    if (x->kind != Kind::gather || 2 * x.arg(0).size() > x.size()) return sum(x);
    return sum(times_or_zero(scatter_add(1.0, x->index, x.arg(0).size()), x.arg(0)));
  }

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

}  // namespace

Expr with_sum_split(const Rewriter& graph, const Expr& node) {
  if (node->kind != Kind::reduce || node->op != Op::add || node.size() != 1) return {};
  const Expr& terms = node.arg(0);
  return terms.size() < shortest_worthwhile ? Expr() : Summer(graph, terms.size()).total(terms, 0);
}

}  // namespace bmod::kernel
