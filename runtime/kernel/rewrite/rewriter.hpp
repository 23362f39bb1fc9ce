// Passes over a graph, each of which rebuilds it from the bottom up.
#pragma once

#include "runtime/kernel/usage.hpp"

namespace bmod::kernel {

class Rewriter {
 public:
  // Gives a replacement for a node of the graph as it was before the pass, or no expression to keep it.
  using Rule = Expr (*)(const Rewriter& graph, const Expr& node);

  explicit Rewriter(std::span<const Expr> roots) : usage_(roots), now_(usage_.nodes()) {}

  // A pass that offers every flexible node to the rule. True if that changed anything.
  bool apply(Rule rule);

  // Of the graph as it was before this pass.
  const Usage& usage() const { return usage_; }
  // What a node that the pass has been through has become.
  const Expr& now(const Expr& node) const { return now_[usage_.id(node)]; }
  const Expr& now(const Expr& node, std::size_t k) const { return now(node.arg(k)); }

  // The node, on what its arguments have become.
  Expr rebuilt(const Expr& node) const;

 private:
  Usage usage_;
  std::vector<Expr> now_;
};

}  // namespace bmod::kernel
