#include "runtime/kernel/rewrite/rewriter.hpp"

#include <algorithm>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"

namespace bmod::kernel {

bool Rewriter::apply(Rule rule) {
  bool changed = false;
  for (std::size_t id = 0; id < now_.size(); ++id) {
    const Expr& node = usage_.nodes()[id];
    if (node->args.empty()) continue;
    Expr replacement = usage_.is_flexible(id) ? rule(*this, node) : Expr();
    if (!replacement && changed) replacement = rebuilt(node);
    if (!replacement || replacement.key() == node.key()) continue;
    now_[id] = broadcast(replacement, node.size());
    changed = true;
  }
  poll_interrupt();
  if (!changed) return false;
  std::vector<Expr> roots;
  for (const Expr& root : usage_.roots()) roots.push_back(now(root));
  usage_ = Usage(roots, &usage_);
  now_ = usage_.nodes();
  return true;
}

Expr Rewriter::rebuilt(const Expr& node) const {
  const auto has_changed = [&](const Expr& arg) { return now(arg).key() != arg.key(); };
  if (std::none_of(node->args.begin(), node->args.end(), has_changed)) return node;
  std::vector<Expr> args;
  args.reserve(node->args.size());
  for (const Expr& arg : node->args) args.push_back(now(arg));
  return rebuild(node, std::move(args));
}

}  // namespace bmod::kernel
