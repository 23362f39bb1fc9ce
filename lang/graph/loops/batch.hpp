// An expression that was built for one pass of a loop, turned into one for all the passes at once.
#pragma once

#include "lang/graph/walk.hpp"

namespace bmod {

class Batch {
 public:
  explicit Batch(std::size_t passes) : passes_(passes) {}

  // `rows` holds the placeholder's value in each pass, end to end. No earlier call may have met the placeholder.
  void set(const Expr& placeholder, const Expr& rows);
  bool varies(const Expr& e) const;  // whether it depends on a placeholder that was set

  // e at every pass, end to end. It remembers its work. There is no expression where a node has no cheap batched form,
  // or where a known NaN would be added to other numbers: only a run pass by pass can say where that came from.
  Expr operator()(const Expr& e) const;

 private:
  Expr in_plainer_form(const Expr& node) const;
  Expr batched(const Expr& node) const;
  Expr combined(const Expr& node) const;
  Expr joined(const Expr& node) const;
  Expr rows_of(const Expr& e) const;

  std::size_t passes_;
  UnknownSet placeholders_;
  mutable KeyMap<bool> varies_;
  mutable KeyMap<Expr> rows_;  // of nodes that vary
};

}  // namespace bmod
