// The operation behind `solve_ode`. Its arguments are the initial state and the parameters.
#pragma once

#include "lang/graph/ode/step.hpp"

namespace bmod {

class OdeSolver final : public Custom {
 public:
  explicit OdeSolver(std::shared_ptr<const OdeSystem> system, Sensitivities sensitivities = {});

  const OdeSystem& system() const { return *system_; }
  const OdeFrame& frame() const { return frame_; }
  const OdeStep& explicit_step() const { return step_; }
  // Of the result: the states at all the times, and then their sensitivities.
  std::size_t size() const { return system_->times.size() * frame_.before.size(); }

  Key key() const override { return key_; }
  void evaluate(std::span<const std::span<const double>> args, std::span<double> result) const override;
  bool has_gradient() const override;
  std::vector<Expr> adjoints(const Expr& solution, const Expr& adjoint) const override;
  Expr by_product(const Expr& solution) const override;

 private:
  std::shared_ptr<const OdeSystem> system_;
  OdeFrame frame_;
  OdeStep step_;
  Key key_;
};

}  // namespace bmod
