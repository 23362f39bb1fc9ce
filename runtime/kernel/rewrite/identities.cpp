#include <algorithm>
#include <cmath>

#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/special.hpp"
#include "runtime/kernel/rewrite/rules.hpp"

namespace bmod::kernel {
namespace {

bool is_nonnegative(const Expr& x) { return x.range().low >= 0; }
bool is_real_root(const Expr& x) { return x.is(Op::sqrt) && is_nonnegative(x.arg(0)); }

Expr of_square(const Expr& x) {
  if (x.is(Op::negate) || x.is(Op::abs)) return square(x.arg(0));
  if (is_real_root(x)) return x.arg(0);
  if (x.is(Op::divide) && is_real_root(x.arg(1))) return square(x.arg(0)) / x.arg(1).arg(0);
  return {};
}

Expr of_log(const Expr& x) {
  if (x.is(Op::exp)) return x.arg(0);
  if (x.is(Op::sqrt)) return 0.5 * log(x.arg(0));
  if (x.is(Op::inv_logit)) return -softplus(-x.arg(0));
  return {};
}

Expr of_exp(const Expr& x) {
  if (x.is(Op::log) && is_nonnegative(x.arg(0))) return x.arg(0);
  return x->kind == Kind::special && x->special->name == "log_normal_cdf" ? normal_cdf(x.arg(0)) : Expr();
}

// A general power runs a lane at a time, so any other form is quicker.
Expr of_power(const Expr& base, const Expr& exponent) {
  if (exponent.is_all(2)) return of_square(base);
  if (exponent.is_all(3)) return base * square(base);
  if (exponent.is_all(4)) return square(square(base));
  if (exponent.is_all(-1)) return 1.0 / base;
  if (exponent.is_all(-2)) return 1.0 / square(base);
  if (exponent.is_all(-0.5)) return 1.0 / sqrt(base);
  // Whole powers of whole numbers must stay exact.
  const bool exact = base.range().whole && exponent.range().whole;
  return is_nonnegative(base) && !exact ? exp(xlogy(exponent, base)) : Expr();
}

Expr of_map(Op op, const Expr& a, const Expr& b) {
  switch (op) {
    case Op::square: return of_square(a);
    case Op::log: return of_log(a);
    case Op::power: return of_power(a, b);
    case Op::abs: return is_nonnegative(a) ? a : Expr();
    case Op::exp: return of_exp(a);
    case Op::log1p: return a.is(Op::negate) && a.arg(0).is(Op::inv_logit) ? -softplus(a.arg(0).arg(0)) : Expr();
    case Op::add:
    case Op::subtract: return without_negation(op, a, b);
    case Op::multiply: return a.key() == b.key() ? square(a) : Expr();
    default: return {};
  }
}

// Work on an array that a gather has spread out is done before the spreading.
Expr before_gathering(const Rewriter& graph, const Expr& node) {
  const Node* spread = nullptr;
  for (const Expr& old : node->args) {
    const Expr& arg = graph.now(old);
    if (arg.size() == 1) continue;
    if (arg->kind != Kind::gather || 2 * arg.arg(0).size() > arg.size()) return {};
    if (spread != nullptr && (spread->args[0].size() != arg.arg(0).size() || *spread->index != *arg->index)) return {};
    spread = arg.get();
  }
  if (spread == nullptr) return {};
  std::vector<Expr> args;
  for (const Expr& old : node->args) args.push_back(old.size() == 1 ? graph.now(old) : graph.now(old).arg(0));
  const Expr simpler = node->kind == Kind::map ? of_map(node->op, args[0], args.back()) : Expr();
  return gather(broadcast(simpler ? simpler : rebuild(node, args), spread->args[0].size()), spread->index);
}

// The root of a concatenation can cancel against a square or a log, where the roots of its pieces cannot.
Expr with_root_outside(const Rewriter& graph, const Expr& node) {
  const auto fits = [&](const Expr& old) {
    const Expr& piece = graph.now(old);
    if (!piece.known()) return piece.is(Op::sqrt) && graph.usage().readers(old) == 1;
    return std::ranges::all_of(piece.values(), [](double x) { return std::sqrt(x * x) == x; });
  };
  if (!std::all_of(node->args.begin(), node->args.end(), fits)) return {};
  std::vector<Expr> squares;
  for (const Expr& old : node->args)
    squares.push_back(graph.now(old).known() ? square(graph.now(old)) : graph.now(old).arg(0));
  return sqrt(concat(std::move(squares)));
}

// A scan holds its initial state just before the later ones, so joining them needs no copy.
Expr as_rows_of_scan(const Expr& first, const Expr& rest) {
  const Scan* scan = rest->kind == Kind::gather ? as_scan(rest.arg(0)) : nullptr;
  for (std::size_t k = 0; scan != nullptr && !scan->body().backward && k < scan->states(); ++k) {
    if (rest.arg(0).arg(k).key() == first.key() &&
        *rest->index == consecutive(rest.size(), scan->start(k) + first.size()))
      return slice(rest.arg(0), scan->start(k), first.size() + rest.size());
  }
  return {};
}

// The sum over k of x[i, k] * b[k], for each i, with x known.
Expr as_product_by_rows(const Expr& terms, std::size_t rows) {
  if (!terms.is(Op::multiply) || terms.arg(0).size() != terms.arg(1).size()) return {};
  const bool known_first = terms.arg(0).known();
  const Expr &known = terms.arg(known_first ? 0 : 1), &spread = terms.arg(known_first ? 1 : 0);
  if (!known.known() || spread->kind != Kind::gather) return {};
  const Index& index = *spread->index;
  const auto width = static_cast<std::ptrdiff_t>(index.size() / rows);
  if (!std::equal(index.begin() + width, index.end(), index.begin())) return {};
  return matmul(known, gather(spread.arg(0), Index(index.begin(), index.begin() + width)),
                {rows, index.size() / rows, 1});
}

// A gradient needs the reciprocal of each divisor, and one division is enough.
Expr by_shared_reciprocal(const Rewriter& graph, const Expr& node) {
  const Expr& divisor = node.arg(1);
  if (node.arg(0).is_all(1) || divisor.known() || graph.usage().readers(divisor) == 1) return {};
  return graph.usage().contains(1.0 / divisor) ? graph.now(node, 0) * (1.0 / graph.now(divisor)) : Expr();
}

}  // namespace

Expr without_negation(Op op, const Expr& a, const Expr& b) {
  if (b.is(Op::negate)) return op == Op::add ? a - b.arg(0) : a + b.arg(0);
  return op == Op::add && a.is(Op::negate) ? b - a.arg(0) : Expr();
}

Expr by_identity(const Rewriter& graph, const Expr& node) {
  switch (node->kind) {
    case Kind::map:
      if (Expr simpler = of_map(node->op, graph.now(node, 0), graph.now(node->args.back()))) return simpler;
      if (Expr earlier = before_gathering(graph, node)) return earlier;
      return node->op == Op::divide ? by_shared_reciprocal(graph, node) : Expr();
    case Kind::special: return before_gathering(graph, node);
    case Kind::concat:
      if (Expr rows = node->args.size() == 2 ? as_rows_of_scan(graph.now(node, 0), graph.now(node, 1)) : Expr())
        return rows;
      return with_root_outside(graph, node);
    case Kind::reduce:
      return node->op == Op::add && node.size() > 1 ? as_product_by_rows(graph.now(node, 0), node.size()) : Expr();
    default: return {};
  }
}

}  // namespace bmod::kernel
