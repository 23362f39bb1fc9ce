#include <algorithm>
#include <numeric>

#include "runtime/kernel/rewrite/rules.hpp"

namespace bmod::kernel {
namespace {

constexpr std::size_t smallest_group = 12;

bool is_scalar_operation(const Expr& node) {
  return node.size() == 1 && (node->kind == Kind::map || node->kind == Kind::special);
}

// Nodes of one level cannot depend on each other. Arguments have lower levels than their readers.
std::vector<std::int32_t> levels_of(const Usage& usage, Alignment alignment) {
  const std::vector<Expr>& nodes = usage.nodes();
  std::vector<std::int32_t> levels(nodes.size());
  if (alignment == Alignment::from_inputs) {
    for (std::size_t id = 0; id < nodes.size(); ++id) {
      for (const Expr& arg : nodes[id]->args) levels[id] = std::max(levels[id], levels[usage.id(arg)] + 1);
    }
    return levels;
  }
  for (std::size_t id = nodes.size(); id-- > 0;) {
    for (const Expr& arg : nodes[id]->args) levels[usage.id(arg)] = std::min(levels[usage.id(arg)], levels[id] - 1);
  }
  return levels;
}

// Equal for operations that play the same part in different passes of a loop.
Key role_of(const Usage& usage, const Expr& node) {
  Key role = node->special != nullptr ? key_of(node->special->name) : static_cast<Key>(node->op) + 1;
  for (const Expr& arg : node->args) {
    const bool is_common = !arg.known() && usage.readers(arg) >= smallest_group;
    const Key kind = static_cast<Key>(arg->kind) << 8 | static_cast<Key>(arg->op);
    role = combine(role, is_common ? arg.key() : arg->kind == Kind::gather ? arg.arg(0).key() : kind);
  }
  return role;
}

// A concatenation in which neighbours from one array are taken together.
Expr joined(std::span<const Expr> pieces) {
  const auto share_source = [](const Expr& a, const Expr& b) {
    return a->kind == Kind::gather && b->kind == Kind::gather && a.arg(0).key() == b.arg(0).key();
  };
  std::vector<Expr> runs;
  for (auto first = pieces.begin(); first != pieces.end();) {
    const auto last = std::find_if_not(first + 1, pieces.end(), [&](const Expr& e) { return share_source(*first, e); });
    runs.push_back(last == first + 1 ? *first : concat({first, last}));
    first = last;
  }
  return concat(std::move(runs));
}

void merge(Rewriter& graph, std::span<const std::uint32_t> group) {
  const std::vector<Expr>& nodes = graph.usage().nodes();
  std::vector<Expr> args;
  for (std::size_t k = 0; k < nodes[group[0]]->args.size(); ++k) {
    std::vector<Expr> column;
    for (const std::uint32_t id : group) column.push_back(graph.now(nodes[id], k));
    const bool is_common = std::ranges::all_of(column, [&](const Expr& e) { return e.key() == column[0].key(); });
    args.push_back(is_common ? column[0] : joined(column));
  }
  const Expr merged = rebuild(nodes[group[0]], std::move(args));
  for (std::size_t i = 0; i < group.size(); ++i) graph.replace(nodes[group[i]], element(merged, i));
}

void keep_or_join(Rewriter& graph, const Expr& node) {
  if (node->kind != Kind::concat) return graph.keep(node);
  std::vector<Expr> pieces;
  for (const Expr& piece : node->args) pieces.push_back(graph.now(piece));
  graph.replace(node, joined(pieces));
}

bool is_product_of_unknowns(const Expr& e) {
  return (e.is(Op::multiply) || e.is(Op::times_or_zero)) && !e.arg(0).known() && !e.arg(1).known();
}

}  // namespace

bool has_many_scalars(const Usage& usage) {
  return static_cast<std::size_t>(std::ranges::count_if(usage.nodes(), is_scalar_operation)) >= 4 * smallest_group;
}

// A chain of additions would put each of its terms at a level of its own.
Expr with_long_sum_joined(const Rewriter& graph, const Expr& node) {
  const Usage& usage = graph.usage();
  if (node.size() != 1 || !node.is(Op::add)) return {};
  if (const Expr* reader = usage.sole_reader(node); reader != nullptr && reader->size() == 1 && reader->is(Op::add))
    return {};
  std::vector<Expr> terms, pending{node.arg(1), node.arg(0)};
  while (!pending.empty()) {
    const Expr term = std::move(pending.back());
    pending.pop_back();
    if (term.is(Op::add) && usage.is_private(term)) {
      pending.insert(pending.end(), {term.arg(1), term.arg(0)});
    } else {
      terms.push_back(graph.now(term));
    }
  }
  // Multiplying and adding is one step as it stands.
  const auto products = static_cast<std::size_t>(std::ranges::count_if(terms, is_product_of_unknowns));
  return terms.size() >= 2 * smallest_group && 2 * products < terms.size() ? sum(joined(terms)) : Expr();
}

void regroup(Rewriter& graph, Alignment alignment) {
  const Usage& usage = graph.usage();
  const std::vector<Expr>& nodes = usage.nodes();
  const std::vector<std::int32_t> levels = levels_of(usage, alignment);
  std::vector<Key> roles;
  roles.reserve(nodes.size());
  for (const Expr& node : nodes) roles.push_back(is_scalar_operation(node) ? role_of(usage, node) : node.key());
  const auto group_of = [&](std::uint32_t id) { return std::pair(levels[id], roles[id]); };

  Index order = consecutive(nodes.size());
  std::ranges::stable_sort(order, {}, group_of);
  for (auto first = order.begin(); first != order.end();) {
    const auto last =
        std::find_if(first, order.end(), [&](std::uint32_t id) { return group_of(id) != group_of(*first); });
    const std::span<const std::uint32_t> group(first, last);
    if (group.size() >= smallest_group) {
      merge(graph, group);
    } else {
      for (const std::uint32_t id : group) keep_or_join(graph, nodes[id]);
    }
    first = last;
  }
  graph.finish_pass();
}

}  // namespace bmod::kernel
