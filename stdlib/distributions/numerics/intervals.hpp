// The member of a family that has a given central interval. Each conversion takes low, high and level.
#pragma once

#include "stdlib/distributions/parametric.hpp"

namespace bmod {

Form by_interval(Domain domain, std::shared_ptr<const ParametricFamily> family, Form::Conversion convert);

std::vector<Expr> normal_with_interval(const std::vector<Expr>& given);
std::vector<Expr> gamma_with_interval(const std::vector<Expr>& given);
std::vector<Expr> beta_with_interval(const std::vector<Expr>& given);

}  // namespace bmod
