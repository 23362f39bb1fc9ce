#include "lang/graph/walk.hpp"

#include <algorithm>

namespace bmod {

std::vector<Expr> topological(std::span<const Expr> roots, const std::function<bool(const Expr&)>& enter) {
  struct Visit {
    const Expr* node;
    std::size_t next_arg;
  };
  std::vector<Expr> order;
  KeySet seen(32);
  std::vector<Visit> path;
  const auto reach = [&](const Expr& node) {
    if (seen.insert(node.key()).second) path.push_back({&node, !enter || enter(node) ? 0 : node->args.size()});
  };
  for (const Expr& root : roots) {
    reach(root);
    while (!path.empty()) {
      const Expr& node = *path.back().node;
      if (path.back().next_arg < node->args.size()) {
        reach(node.arg(path.back().next_arg++));
      } else {
        order.push_back(node);
        path.pop_back();
      }
    }
  }
  return order;
}

std::vector<Expr> unknowns_in(std::span<const Expr> roots) {
  std::vector<Expr> nodes = topological(roots);
  std::erase_if(nodes, [](const Expr& node) { return node->kind != Kind::unknown; });
  return nodes;
}

std::vector<Expr> unknowns_in(const Expr& root) { return unknowns_in({&root, 1}); }

UnknownSet::UnknownSet(std::span<const Expr> unknowns) {
  for (const Expr& unknown : unknowns) insert(unknown);
}

void UnknownSet::insert(const Expr& unknown) {
  keys_.insert(unknown.key());
  mask_ |= unknown->unknown_mask;
}

bool depends_on(const Expr& e, const UnknownSet& unknowns) {
  if (!unknowns.may_be_in(e)) return false;
  bool found = false;
  topological({&e, 1}, [&](const Expr& node) {
    found = found || unknowns.contains(node);
    return !found && unknowns.may_be_in(node);
  });
  return found;
}

bool depends_on(const Expr& e, const Expr& unknown) {
  return (e->unknown_mask & unknown->unknown_mask) != 0 && depends_on(e, UnknownSet(unknown));
}

KeySet dependent_nodes(std::span<const Expr> roots, const UnknownSet& unknowns) {
  KeySet dependent;
  const auto is_dependent = [&](const Expr& arg) { return dependent.contains(arg.key()); };
  for (const Expr& node : topological(roots, [&](const Expr& e) { return unknowns.may_be_in(e); })) {
    if (!unknowns.may_be_in(node)) continue;
    if (unknowns.contains(node) || std::any_of(node->args.begin(), node->args.end(), is_dependent)) {
      dependent.insert(node.key());
    }
  }
  return dependent;
}

void Substitution::set(const Expr& from, const Expr& to) {
  done_[from.key()] = to;
  mask_ |= from.known() ? ~std::uint64_t{0} : from->unknown_mask;  // a constant may be under any node
}

Expr Substitution::operator()(const Expr& e) const {
  const auto is_pending = [&](const Expr& node) {
    return (node->unknown_mask & mask_) != 0 && !node->args.empty() && !done_.contains(node.key());
  };
  const auto result = [&](const Expr& node) {
    const auto found = done_.find(node.key());
    return found == done_.end() ? node : found->second;
  };
  if (!is_pending(e)) return result(e);
  for (const Expr& node : topological({&e, 1}, is_pending)) {
    if (!is_pending(node)) continue;
    std::vector<Expr> args;
    bool changed = false;
    for (const Expr& arg : node->args) {
      args.push_back(result(arg));
      changed = changed || args.back().key() != arg.key();
    }
    done_.emplace(node.key(), changed ? rebuild(node, std::move(args)) : node);
  }
  return result(e);
}

}  // namespace bmod
