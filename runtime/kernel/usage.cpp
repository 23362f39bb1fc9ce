#include "runtime/kernel/usage.hpp"

#include <algorithm>
#include <utility>

namespace bmod::kernel {
namespace {

bool holds_missing(const Expr& node, const Usage* earlier) {
  if (!node->holds_nan) return false;
  if (node->values.size() > 1 && earlier != nullptr && earlier->contains(node)) return earlier->may_be_missing(node);
  return std::ranges::any_of(node->values, [](double x) { return is_missing(x); });
}

}  // namespace

Usage::Usage(std::span<const Expr> roots, const Usage* earlier)
    : roots_(roots.begin(), roots.end()), ids_(earlier != nullptr ? earlier->ids_.bucket_count() : 256) {
  std::vector<std::pair<const Expr*, std::size_t>> path;  // each node, with its next argument
  Index reached;                                          // the arguments so far of the nodes on the path
  const auto visit = [&](const Expr& node) {
    const auto known = ids_.find(node.key());
    known == ids_.end() ? path.push_back({&node, 0}) : reached.push_back(known->second);
  };
  for (const Expr& root : roots) {
    for (visit(root); !path.empty();) {
      const Expr& node = *path.back().first;
      const std::size_t count = node->args.size();
      if (path.back().second < count) {
        visit(node.arg(path.back().second++));
        continue;
      }
      const std::uint32_t added = append(node, std::span(reached).last(count), holds_missing(node, earlier));
      reached.resize(reached.size() - count);
      reached.push_back(added);
      path.pop_back();
    }
    ++facts_[reached.back()].readers;
  }
}

std::uint32_t Usage::append(const Expr& node, std::span<const std::uint32_t> args, bool holds_missing) {
  const auto next = static_cast<std::uint32_t>(nodes_.size());
  Facts facts{.continuous = node->kind == Kind::unknown && !node.range().whole, .may_be_missing = holds_missing};
  for (const std::uint32_t arg : args) {
    Facts& below = facts_[arg];
    ++below.readers;
    below.last_reader = next;
    facts.continuous |= below.continuous;
    facts.may_be_missing |= below.may_be_missing;
  }
  ids_.emplace(node.key(), next);
  nodes_.push_back(node);
  facts_.push_back(facts);
  return next;
}

const Expr* Usage::sole_reader(const Expr& node) const {
  const Facts& facts = facts_[id(node)];
  return facts.readers == 1 && facts.last_reader != vacant ? &nodes_[facts.last_reader] : nullptr;
}

}  // namespace bmod::kernel
