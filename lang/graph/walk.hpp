// Searching and rewriting graphs. Nothing here recurses, so depth is no limit.
#pragma once

#include <functional>

#include "lang/graph/key_table.hpp"

namespace bmod {

// Every distinct node under the roots, arguments first. A node for which `enter` is false is listed, but not opened.
std::vector<Expr> topological(std::span<const Expr> roots, const std::function<bool(const Expr&)>& enter = nullptr);

std::vector<Expr> unknowns_in(std::span<const Expr> roots);
std::vector<Expr> unknowns_in(const Expr& root);

class UnknownSet {
 public:
  UnknownSet() = default;
  explicit UnknownSet(std::span<const Expr> unknowns);
  explicit UnknownSet(const Expr& unknown) { insert(unknown); }

  void insert(const Expr& unknown);
  bool contains(const Expr& node) const { return keys_.contains(node.key()); }
  bool may_be_in(const Expr& e) const { return (e->unknown_mask & mask_) != 0; }  // false is certain
  std::size_t size() const { return keys_.size(); }

 private:
  KeySet keys_;
  std::uint64_t mask_ = 0;
};

bool depends_on(const Expr& e, const UnknownSet& unknowns);
bool depends_on(const Expr& e, const Expr& unknown);

// The keys of the nodes under the roots that depend on the unknowns.
KeySet dependent_nodes(std::span<const Expr> roots, const UnknownSet& unknowns);

// Replaces nodes, usually unknowns, and rebuilds what is above them. It remembers its work, so rewriting many
// expressions that share nodes costs no more than rewriting one. Replacements are not themselves rewritten.
class Substitution {
 public:
  Substitution() = default;
  Substitution(const Expr& from, const Expr& to) { set(from, to); }

  // `from` must not be under anything that this has already rewritten.
  void set(const Expr& from, const Expr& to);
  Expr operator()(const Expr& e) const;
  bool empty() const { return done_.empty(); }

 private:
  mutable KeyMap<Expr> done_;
  std::uint64_t mask_ = 0;
};

}  // namespace bmod
