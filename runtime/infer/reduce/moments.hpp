// Means over independent closed forms, by formula.
#pragma once

#include "lang/graph/affine.hpp"
#include "runtime/infer/reduce/closed_forms.hpp"
#include "runtime/infer/reduce/thresholds.hpp"

namespace bmod {

// Each element is offset + slope * x, where x is that member of `dist`.
struct Law {
  Dist dist;
  Expr offset = 0.0, slope = 1.0;

  bool is_plain() const { return offset.is_all(0) && slope.is_all(1); }
};

// Some unknowns that are independent given all others, as they occur in one expression.
class Averager {
 public:
  Averager(const ClosedForms& forms, std::vector<const Unknown*> unknowns, const Expr& f);

  // The mean of f over them, if f is linear in terms that each have a formula: a product of two affine forms, the
  // exponential of a Normal one, the event that one lies in an interval, or a product of independent such terms.
  std::optional<Expr> mean(bool takes_products);

  std::optional<Law> law(const Expr& e);
  std::optional<Expr> covariance(const Expr& a, const Expr& b);  // elementwise

 private:
  bool varies(const Expr& e) const;
  bool is_linear(const Expr& node) const;
  std::optional<Expr> mean_of(const Expr& e, bool alone);
  std::optional<Expr> mean_of_term(const Expr& node, bool alone);
  std::optional<Expr> chance(const Expr& event, bool alone);
  std::optional<Law> law_of_elements(const Affine& form) const;
  std::optional<std::size_t> dirichlet_behind(const Affine& form) const;  // the owner of its first entry, if it is one
  std::size_t owner(std::size_t column) const;

  // independent.cpp
  bool are_independent(std::span<const Expr> pieces) const;
  bool has_independent_pieces(const Expr& e) const;  // of a map or a reduction
  std::optional<Expr> mean_of_product(const Expr& node);
  std::optional<Expr> chance_of_pair(const Expr& event);
  std::optional<Expr> chance_of_extreme(const Window& window, std::size_t size);
  std::optional<Law> law_of_count(const Expr& e);

  const ClosedForms& forms_;
  std::vector<const Unknown*> unknowns_;
  std::unordered_map<Key, const Unknown*> by_key_;
  std::vector<std::size_t> starts_;  // each one's first column in an affine form
  Expr f_;
  UnknownSet set_;
  KeySet dependent_;
  AffineReader reader_;
  bool takes_products_ = false;
};

}  // namespace bmod
