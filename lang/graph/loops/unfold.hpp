// Taking apart arrays that read an unknown, so that they can be had in turn as its elements get their values. Each
// element of each node is built once, so the time is linear in their number.
#pragma once

#include "lang/graph/walk.hpp"

namespace bmod {

class Unfolder {
 public:
  Unfolder(std::span<const Expr> roots, const Expr& unknown);

  // A root as the calls below take it, whole or in a gather. Its running sums and scans have a node for each step.
  Expr opened(const Expr& root) const { return opened_(root); }

  // The greatest depth among the elements of the unknown that e reads, or 0. Nothing if one of them has none yet.
  std::optional<std::uint32_t> depth_of(const Expr& e);
  void set_depth(std::uint32_t element, std::uint32_t depth);

  // e, in terms of the values of the elements that it reads, which must have been set.
  Expr unfolded(const Expr& e);
  void set_values(const Index& elements, const Expr& values);

  // If set, it gives a stand-in for each result that lies many operations from the values, or from the last stand-in.
  std::function<Expr(const Expr&)> stand_in;

 private:
  struct Cell {
    const Expr* node;
    std::uint32_t element;
    Key key() const { return combine(node->key(), element); }
  };
  struct Built {
    Expr piece;
    std::uint32_t offset, height;
  };
  struct Request {
    const Expr* node;
    Index elements;
  };

  static Cell source_of(const Expr& node, std::uint32_t element);
  bool depends(const Expr& node) const { return dependent_.contains(node.key()); }
  bool stays_whole(const Expr& node) const;
  void request(const Expr& node, const Index& elements, std::vector<Request>& pending) const;
  Expr collected(const Expr& node, const Index& elements, std::uint32_t& height) const;

  Expr unknown_;
  Substitution opened_;
  KeySet dependent_;
  KeyMap<std::uint32_t> depths_;  // by cell
  KeyMap<Built> built_;           // likewise
};

}  // namespace bmod
