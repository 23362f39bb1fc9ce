// How each density of a part depends on a choice of effects.
#pragma once

#include "runtime/infer/sample/latent/structure/structure.hpp"

namespace bmod::latent {

class PieceReader {
 public:
  explicit PieceReader(std::span<const Expr> effects) : effects_(effects) {}

  // False unless the term is free of the effects, or quadratic in them, or has one linear predictor. A prior is read as
  // an observation of its unknown.
  bool read(const Term& term);

  std::vector<Quadratic> quadratics;
  std::vector<Curved> curved() const;
  bool has_unknown_coefficients = false;

  // Sorts the terms that were read into the structure's rows and the rest, unless one was a factor.
  void list_rows(Structure& structure) const;

 private:
  enum class Degree : std::uint8_t { free, affine, other };

  Degree degree(const Expr& e);
  bool varies(const Expr& e) { return degree(e) != Degree::free; }
  bool read_gaussian(const Term& term);
  bool read_factor(const Expr& factor);
  bool read_curved(const Term& term);
  Expr predictor_under(Expr parameter);

  UnknownSet effects_;
  KeyMap<Degree> degrees_;
  std::vector<std::pair<Term, Expr>> predicted_, residuals_;
  std::vector<Term> free_;
  bool has_factor_ = false;
};

}  // namespace bmod::latent
