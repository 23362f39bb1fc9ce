// Reading an expression as a multiple of a power of a positive unknown: hours * rate, sqrt(v / 2), 1 / sqrt(tau).
#pragma once

#include "lang/graph/walk.hpp"

namespace bmod {

// Element i is coefficients[i] * u[columns[i]]^power. The coefficients are free of u, though not of other unknowns.
struct PowerLaw {
  Expr coefficients;  // of the expression's size
  Index columns;      // likewise, or one for all
  double power = 1;
};

// Remembers its work, so reading many expressions that share nodes costs no more than reading one.
class PowerLawReader {
 public:
  explicit PowerLawReader(const Expr& unknown);

  // Nothing if e is not of that form, or is free of the unknown.
  std::optional<PowerLaw> read(const Expr& e);

 private:
  // What a node is, apart from its coefficients.
  struct Degree {
    enum class Kind : std::uint8_t { free, power, other };
    Kind kind = Kind::free;
    double power = 0;
    std::shared_ptr<const Index> columns;
  };
  const Degree& degree(const Expr& node) const;
  Degree derive(const Expr& node) const;
  std::optional<double> power_of(const Expr& node) const;
  std::optional<double> shared_power(std::span<const Expr> args) const;
  std::shared_ptr<const Index> columns_of(const Expr& node) const;

  UnknownSet unknown_;
  std::unordered_map<Key, Degree> degrees_;
  Substitution at_one_;
};

}  // namespace bmod
