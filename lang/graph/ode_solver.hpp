// The operation behind `solve_ode`. Its arguments are the initial state and the parameters.
#pragma once

#include <functional>

#include "lang/graph/ode_step.hpp"

namespace bmod {

class OdeSolver final : public Custom {
 public:
  // Something that evaluates `step()` at several points at once. Number i of a point is at [i * points + point].
  struct Stepper {
    std::size_t points;
    double* input;
    const double* output;
    std::function<void()> run;
  };
  using Arguments = std::function<double(std::size_t argument, std::size_t element, std::size_t point)>;
  static constexpr std::size_t most_points = 8;

  explicit OdeSolver(std::shared_ptr<const OdeSystem> system, Sensitivities sensitivities = {});

  const OdeStep& step() const { return step_; }
  // Of the result: the states at all the times, and then their sensitivities.
  std::size_t size() const { return system_->times.size() * step_.inputs.back().size(); }

  // Solves at each of the stepper's points, with steps that depend on that point alone.
  void integrate(const Stepper& stepper, const Arguments& arguments, double* result) const;

  Key key() const override { return key_; }
  void evaluate(std::span<const std::span<const double>> args, std::span<double> result) const override;
  bool has_gradient() const override;
  std::vector<Expr> adjoints(const Expr& solution, const Expr& adjoint) const override;
  Expr by_product(const Expr& solution) const override;

 private:
  std::shared_ptr<const OdeSystem> system_;
  Sensitivities sensitivities_;
  OdeStep step_;
  Key key_;
};

}  // namespace bmod
