// The reverse step of a Cholesky factorisation, which takes a sixth of the work of its formula in products and solves.
#pragma once

#include "lang/graph/expr.hpp"

namespace bmod {

// Its arguments are the factor and the factor's adjoint. The result is the adjoint of the matrix's lower triangle.
class CholeskyAdjoint final : public Custom {
 public:
  explicit CholeskyAdjoint(std::size_t order) : order_(order) {}

  std::size_t order() const { return order_; }
  Key key() const override { return key_of("cholesky adjoint"); }
  void evaluate(std::span<const std::span<const double>> args, std::span<double> result) const override;

 private:
  std::size_t order_;
};

}  // namespace bmod
