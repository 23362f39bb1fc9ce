// Data often repeat: counts take few values, a design has few cells, and a matrix of distances is symmetric.
#include <algorithm>
#include <unordered_map>

#include "lang/graph/walk.hpp"
#include "runtime/kernel/rewrite/rules.hpp"

namespace bmod::kernel {
namespace {

constexpr std::size_t fewest_rows_to_compare = 32;
constexpr std::size_t most_nodes = 48;    // in one formula, which keeps the pass linear
constexpr std::size_t trial_rows = 4096;  // if nearly all of these differ, the rest are not looked at

bool is_pointwise(const Expr& e) { return e->kind == Kind::map || e->kind == Kind::special; }

bool is_dear(const Expr& e) {
  if (e->kind != Kind::map) return e->kind == Kind::special;
  return (e->op >= Op::exp && e->op <= Op::tanh) || (e->op >= Op::softplus && e->op <= Op::log1mexp) ||
         e->op == Op::power || e->op == Op::logaddexp;
}

// The long nodes of an expression whose rows differ only through known numbers, arguments first; or else none.
std::vector<Expr> formula_of(const Expr& root) {
  std::size_t opened = 0;
  std::vector<Expr> nodes =
      topological({&root, 1}, [&](const Expr& e) { return e.size() > 1 && is_pointwise(e) && ++opened <= most_nodes; });
  std::erase_if(nodes, [](const Expr& e) { return e.size() == 1; });
  const auto is_by_row = [](const Expr& e) {
    return is_pointwise(e) || e.known() || e->kind == Kind::gather || is_known_times_vector(e);
  };
  return opened <= most_nodes && std::ranges::all_of(nodes, is_by_row) ? nodes : std::vector<Expr>();
}

Key key_of_row(std::span<const Expr> leaves, std::size_t row) {
  Key key = 0;
  for (const Expr& leaf : leaves) {
    if (leaf->kind == Kind::gather) {
      key = combine(key, (*leaf->index)[row]);
      continue;
    }
    const Expr& data = leaf.known() ? leaf : leaf.arg(0);
    const std::size_t width = data.size() / leaf.size();
    for (const double x : data.values().subspan(row * width, width)) key = combine(key, std::bit_cast<Key>(x));
  }
  return key;
}

struct Repeats {
  Index distinct;  // the first row of each kind
  Index kinds;     // of each row
};

std::optional<Repeats> repeats_in(std::vector<Expr> formula, std::size_t rows) {
  std::erase_if(formula, is_pointwise);
  Repeats repeats;
  KeyMap<std::uint32_t> kinds(2 * std::min(rows, trial_rows));
  for (std::size_t row = 0; row < rows; ++row) {
    const auto [kind, is_new] = kinds.try_emplace(key_of_row(formula, row), kinds.size());
    if (is_new) repeats.distinct.push_back(row);
    repeats.kinds.push_back(kind->second);
    if (5 * kinds.size() > 3 * rows || (row == trial_rows && 10 * kinds.size() > 9 * row)) return std::nullopt;
  }
  return repeats;
}

Expr at_rows(std::span<const Expr> formula, const Index& rows) {
  std::unordered_map<Key, Expr> taken;
  for (const Expr& node : formula) {
    Expr& result = taken[node.key()];
    if (is_pointwise(node)) {
      std::vector<Expr> args;
      for (const Expr& arg : node->args) args.push_back(arg.size() == 1 ? arg : taken.at(arg.key()));
      result = broadcast(rebuild(node, std::move(args)), rows.size());
    } else if (node->kind == Kind::matmul) {
      const std::size_t width = node->dimensions.inner;
      result = matmul(take_rows(node.arg(0), rows, width), node.arg(1), {rows.size(), width, 1});
    } else {
      result = gather(node, rows);
    }
  }
  return taken.at(formula.back().key());
}

}  // namespace

Expr once_for_equal_rows(const Rewriter& graph, const Expr& node) {
  if (node.size() < fewest_rows_to_compare || !is_dear(node)) return {};
  const Expr current = graph.rebuilt(node);
  if (!is_pointwise(current)) return current;
  const std::vector<Expr> formula = formula_of(current);
  const std::optional<Repeats> repeats = formula.empty() ? std::nullopt : repeats_in(formula, node.size());
  return repeats ? gather(at_rows(formula, repeats->distinct), repeats->kinds) : current;
}

}  // namespace bmod::kernel
