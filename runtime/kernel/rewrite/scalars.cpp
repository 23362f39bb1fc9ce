#include <algorithm>
#include <cmath>

#include "runtime/kernel/rewrite/rules.hpp"

namespace bmod::kernel {
namespace {

constexpr std::size_t shortest_worthwhile = 8;  // moving a scalar out costs an operation on single numbers

// Known, and so far from 0 and infinity that its reciprocal and its square are safe.
bool is_moderate(const Expr& e) {
  return e.known() &&
         std::ranges::all_of(e.values(), [](double x) { return std::abs(x) > 1e-100 && std::abs(x) < 1e100; });
}

Expr guarded_product(const Expr& a, bool a_guards, const Expr& b, bool b_guards) {
  if (!a || !b) return a ? a : b;
  if (is_moderate(a) || is_moderate(b)) return a * b;
  return a_guards ? times_or_zero(a, b) : b_guards ? times_or_zero(b, a) : a * b;
}

// a * b, or times_or_zero(a, b) if `guarded`. There is no expression if that would need guards both ways.
Expr product(const Scaled& a, const Scaled& b, bool guarded) {
  const bool a_scale_guards = (guarded || a.scale_guards) && !is_moderate(a.scale);
  const bool a_array_guards = a.array && (a.array_guards || (guarded && !is_moderate(b.scale)));
  Scaled result = a;
  result.scale_guards = a_scale_guards || b.scale_guards;
  result.array_guards = a_array_guards || b.array_guards;
  if ((result.scale_guards && result.array_guards) || (a_scale_guards && b.scale_guards)) return {};
  result.scale = guarded_product(a.scale, a_scale_guards, b.scale, b.scale_guards);
  return result.applied_to(guarded_product(a.array, guarded || a.array_guards, b.array, b.array_guards));
}

Expr of_scaled_map(Op op, const Expr& a, const Expr& b) {
  switch (op) {
    case Op::negate: return product(Scaled(-1.0), Scaled(a), false);
    case Op::multiply: return product(Scaled(a), Scaled(b), false);
    case Op::times_or_zero: return product(Scaled(a), Scaled(b), true);
    case Op::divide:
      return (b.known() ? is_moderate(b) : b.size() == 1) ? product(Scaled(a), Scaled(1.0 / b), false) : Expr();
    case Op::square: {
      Scaled x(a);
      if (!x.array || (x.scale.known() && !is_moderate(x.scale))) return {};
      x.scale = square(x.scale);
      return x.applied_to(square(x.array));
    }
    case Op::add:
    case Op::subtract: return without_negation(op, a, b);
    default: return {};
  }
}

// For a node that is linear in argument k, and shorter than it.
Expr scaled_afterwards(const Rewriter& graph, const Expr& node, std::size_t k) {
  const Scaled terms(graph.now(node, k));
  if (node.size() >= node.arg(k).size() || terms.scale.is_all(1)) return {};
  std::vector<Expr> args;
  for (const Expr& arg : node->args) args.push_back(graph.now(arg));
  args[k] = terms.array;
  return terms.applied_to(rebuild(node, std::move(args)));
}

}  // namespace

Scaled::Scaled(const Expr& e) : scale(1.0), array(e) {
  if (e.size() == 1) {
    scale = e;
    array = {};
  } else if (e.is(Op::negate)) {
    scale = -1.0;
    array = e.arg(0);
  } else if ((e.is(Op::multiply) || e.is(Op::times_or_zero)) && e.arg(0).size() != e.arg(1).size()) {
    const bool scale_first = e.arg(0).size() == 1;
    scale = e.arg(scale_first ? 0 : 1);
    array = e.arg(scale_first ? 1 : 0);
    (scale_first ? scale_guards : array_guards) = e.is(Op::times_or_zero);
  }
}

Expr Scaled::applied_to(const Expr& other_array) const {
  if (!other_array) return scale;
  return guarded_product(scale, scale_guards, other_array, array_guards);
}

Expr with_scalars_outside(const Rewriter& graph, const Expr& node) {
  switch (node->kind) {
    case Kind::map:
      return node.size() < shortest_worthwhile
                 ? Expr()
                 : of_scaled_map(node->op, graph.now(node, 0), graph.now(node->args.back()));
    case Kind::scatter_add: return scaled_afterwards(graph, node, 0);
    case Kind::reduce: return node->op == Op::add ? scaled_afterwards(graph, node, 0) : Expr();
    case Kind::matmul: return scaled_afterwards(graph, node, node.arg(1).known() ? 0 : 1);
    default: return {};
  }
}

}  // namespace bmod::kernel
