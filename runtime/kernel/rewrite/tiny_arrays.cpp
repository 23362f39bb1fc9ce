// An instruction on an array costs as much as several on single numbers, so the tiniest arrays are taken apart.
#include <algorithm>

#include "runtime/kernel/rewrite/rules.hpp"

namespace bmod::kernel {
namespace {

constexpr std::size_t longest = 3;
constexpr std::size_t most_tiny_nodes = 2000;  // beyond that the time to compile outweighs the gain

bool is_tiny(const Expr& node) {
  if (node->kind == Kind::matmul) return node.size() * node->dimensions.inner <= longest * longest;
  if (node->kind == Kind::reduce) return node->op != Op::logaddexp && node.arg(0).size() <= longest;
  return node->kind == Kind::map && node.size() > 1 && node.size() <= longest;
}

Expr entry(const Expr& x, std::size_t i) {
  if (x->kind == Kind::concat && x->args.size() == x.size()) return x.arg(i);
  return element(x, i);
}

Expr entry_of_product(const Expr& left, const Expr& right, const Dimensions& d, std::size_t i, std::size_t j) {
  Expr total = 0.0;
  for (std::size_t k = 0; k < d.inner; ++k) {
    total = total + entry(left, d.left_at(i, k)) * entry(right, d.right_at(k, j));
  }
  return total;
}

Expr entry_of(const Rewriter& graph, const Expr& node, std::size_t i) {
  if (node->kind == Kind::matmul) {
    const Dimensions& d = node->dimensions;
    return entry_of_product(graph.now(node, 0), graph.now(node, 1), d, i / d.columns, i % d.columns);
  }
  if (node->kind == Kind::reduce) {
    const Expr& terms = graph.now(node, 0);
    const std::size_t run = terms.size() / node.size();
    Expr total = entry(terms, i * run);
    for (std::size_t k = 1; k < run; ++k) total = map(node->op, {total, entry(terms, i * run + k)});
    return total;
  }
  std::vector<Expr> args;
  for (const Expr& arg : node->args) args.push_back(entry(graph.now(arg), i));
  return map(node->op, std::move(args));
}

}  // namespace

bool has_few_tiny_arrays(const Usage& usage) {
  return static_cast<std::size_t>(std::ranges::count_if(usage.nodes(), is_tiny)) <= most_tiny_nodes;
}

Expr as_single_numbers(const Rewriter& graph, const Expr& node) {
  if (!is_tiny(node)) return {};
  std::vector<Expr> entries;
  for (std::size_t i = 0; i < node.size(); ++i) entries.push_back(entry_of(graph, node, i));
  return concat(std::move(entries));
}

}  // namespace bmod::kernel
