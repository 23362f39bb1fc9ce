// Reading an expression as offset + coefficients * unknowns, from its algebra and not its spelling.
#pragma once

#include "lang/graph/sparse.hpp"
#include "lang/graph/walk.hpp"

namespace bmod {

// Element i is offset[i] + the sum, over entries k with rows[k] == i, of coefficients[k] * u[columns[k]], where u is
// the chosen unknowns laid end to end. Entries are sorted by row and then column, and no pair occurs twice.
// Offset and coefficients are free of the chosen unknowns, though not of others.
struct Affine {
  Expr offset;  // of the expression's size
  Index rows, columns;
  Expr coefficients;  // one for each entry
};

// The same, without a copy of the entries.
struct SparseAffine {
  Expr offset;  // of the expression's size, or 1
  std::shared_ptr<const Sparse> linear;
};

// Whether the node is linear in those of its arguments that vary, with the others held fixed.
bool is_linear_in(const Expr& node, const std::function<bool(std::size_t)>& argument_varies);

// Whether argument k of a linear node adds to it, rather than multiplying or choosing.
bool is_term_of(const Expr& node, std::size_t k);

// Remembers its work, so reading many expressions that share nodes costs no more than reading one.
class AffineReader {
 public:
  explicit AffineReader(std::span<const Expr> unknowns);
  ~AffineReader();

  // Nothing if e is not affine in the unknowns, or if its form would be too large to hold.
  std::optional<Affine> read(const Expr& e);
  std::optional<SparseAffine> read_sparse(const Expr& e);
  bool accepts(const Expr& e);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bmod
