// The nodes of a graph in order, and how each is used.
#pragma once

#include "lang/graph/key_table.hpp"

namespace bmod::kernel {

class Usage {
 public:
  // `earlier` is of a graph with many of the same nodes, whose data then need not be searched again.
  explicit Usage(std::span<const Expr> roots, const Usage* earlier = nullptr);

  const std::vector<Expr>& roots() const { return roots_; }
  const std::vector<Expr>& nodes() const { return nodes_; }  // arguments first
  bool contains(const Expr& node) const { return ids_.contains(node.key()); }
  std::uint32_t id(const Expr& node) const { return ids_.find(node.key())->second; }  // its place in `nodes`

  std::size_t readers(const Expr& node) const { return facts_[id(node)].readers; }  // being a root counts as one
  const Expr* sole_reader(const Expr& node) const;
  bool may_be_missing(const Expr& node) const { return facts_[id(node)].may_be_missing; }

  // Whether the node may be computed in a way that rounds differently. A function of whole numbers alone may not,
  // since it is apt to be compared for equality, and nor may one that has to pass on `missing`.
  bool is_flexible(std::size_t id) const { return facts_[id].continuous && !facts_[id].may_be_missing; }
  bool is_flexible(const Expr& node) const { return is_flexible(id(node)); }
  // Whether it may also be merged into its only reader.
  bool is_private(const Expr& node) const { return readers(node) == 1 && is_flexible(node); }

 private:
  static constexpr std::uint32_t vacant = ~std::uint32_t{0};

  struct Facts {
    std::uint32_t readers = 0, last_reader = vacant;
    bool continuous = false, may_be_missing = false;
  };

  std::uint32_t append(const Expr& node, std::span<const std::uint32_t> args, bool holds_missing);

  std::vector<Expr> roots_, nodes_;
  std::vector<Facts> facts_;
  KeyMap<std::uint32_t> ids_;
};

}  // namespace bmod::kernel
