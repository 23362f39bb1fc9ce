#include "runtime/kernel/usage.hpp"

#include <algorithm>
#include <utility>

namespace bmod::kernel {

Usage::Usage(std::span<const Expr> roots) : roots_(roots.begin(), roots.end()), slots_(256) {
  std::vector<std::pair<const Expr*, std::size_t>> path;  // each node, with its next argument
  for (const Expr& root : roots) {
    if (!contains(root)) path.emplace_back(&root, 0);
    while (!path.empty()) {
      const Expr& node = *path.back().first;
      if (path.back().second == node->args.size()) {
        append(node);
        path.pop_back();
      } else if (const Expr& arg = node.arg(path.back().second++); !contains(arg)) {
        path.emplace_back(&arg, 0);
      }
    }
    ++facts_[id(root)].readers;
  }
}

void Usage::append(const Expr& node) {
  const auto next = static_cast<std::uint32_t>(nodes_.size());
  if (2 * nodes_.size() > slots_.size()) {
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(4 * slots_.size()))) {
      if (old.id != vacant) slots_[slot_of(old.key)] = old;
    }
  }
  Facts facts{
      .continuous = node->kind == Kind::unknown && !node.range().whole,
      .may_be_missing = std::any_of(node->values.begin(), node->values.end(), [](double x) { return is_missing(x); })};
  for (const Expr& arg : node->args) {
    Facts& below = facts_[id(arg)];
    ++below.readers;
    below.last_reader = next;
    facts.continuous |= below.continuous;
    facts.may_be_missing |= below.may_be_missing;
  }
  slots_[slot_of(node.key())] = {node.key(), next};
  nodes_.push_back(node);
  facts_.push_back(facts);
}

const Expr* Usage::sole_reader(const Expr& node) const {
  const Facts& facts = facts_[id(node)];
  return facts.readers == 1 && facts.last_reader != vacant ? &nodes_[facts.last_reader] : nullptr;
}

bool Usage::is_flexible(const Expr& node) const {
  const Facts& facts = facts_[id(node)];
  return facts.continuous && !facts.may_be_missing;
}

}  // namespace bmod::kernel
