#include "runtime/kernel/rewrite/rewriter.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "lang/interrupt.hpp"

namespace bmod::kernel {

void Rewriter::apply(Rule rule) {
  for (const Expr& node : usage_.nodes()) {
    if (node->args.empty()) continue;
    const Expr replacement = usage_.is_flexible(node) ? rule(*this, node) : Expr();
    replacement ? replace(node, replacement) : keep(node);
  }
  finish_pass();
}

void Rewriter::replace(const Expr& node, const Expr& replacement) {
  if (replacement.key() == node.key()) return;
  now_[usage_.id(node)] = broadcast(replacement, node.size());
  changed_ = true;
}

void Rewriter::keep(const Expr& node) {
  const auto has_changed = [&](const Expr& arg) { return now(arg).key() != arg.key(); };
  if (!changed_ || std::none_of(node->args.begin(), node->args.end(), has_changed)) return;
  std::vector<Expr> args;
  args.reserve(node->args.size());
  for (const Expr& arg : node->args) args.push_back(now(arg));
  replace(node, rebuild(node, std::move(args)));
}

void Rewriter::finish_pass() {
  poll_interrupt();
  if (!changed_) return;
  std::vector<Expr> roots;
  for (const Expr& root : usage_.roots()) roots.push_back(now(root));
  *this = Rewriter(roots);
}

}  // namespace bmod::kernel
