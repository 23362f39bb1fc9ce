// New rows that a covariance ties to the fitted ones, as a Gaussian process's are. What ties them is found by one more
// run of the statements, on the fitted rows followed by the new.
#pragma once

#include "lang/graph/key_table.hpp"
#include "lang/values/value.hpp"
#include "stdlib/distributions/dist.hpp"

namespace bmod {

class Conditioning {
 public:
  // In the joint run these take note of `now`. Otherwise they give it conditioned on the fit, or else they throw.
  Dist distribution(const Dist& now, const Dist& fitted, const Expr& fitted_values, std::string_view name);
  Array product(const Value& now, const Value& fitted, std::string_view name);  // such as cholesky(K) @ z

  Key process() const;  // the same in every call that conditions on the same fit

  bool is_wanted = false, is_joint_run = false, has_tied_distribution = false;

 private:
  const Expr& noted(Key key, std::string_view name);

  KeyMap<Expr> joint_;
};

Error cannot_condition(std::string_view name);

}  // namespace bmod
