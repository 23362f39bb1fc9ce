#include "lang/graph/ode/solver.hpp"

#include <array>

#include "lang/base/limits.hpp"
#include "lang/graph/differentiate.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/ode/integrator.hpp"
#include "lang/graph/ode/ode.hpp"

namespace bmod {
namespace {

thread_local std::size_t folds_given_up = 0;

OdeIntegrator::Stepper folded_stepper(const OdeStep& step) {
  const Expr outputs = concat(step.outputs);
  const auto folder = std::make_shared<Folder>(step.inputs, std::span(&outputs, 1));
  return {folder->input(0), folder->output(0).data(), [folder, outputs] { folder->run(); }};
}

}  // namespace

std::size_t known_solves_given_up() { return folds_given_up; }

OdeSolver::OdeSolver(std::shared_ptr<const OdeSystem> system, Sensitivities sensitivities)
    : system_(std::move(system)), frame_(*system_, sensitivities), step_(dormand_prince_step(frame_)) {
  const Expr numbers(std::vector{system_->start, system_->absolute_tolerance.value_or(0), system_->least_error});
  key_ = combine(combine(Expr(system_->times).key(), numbers.key()), sensitivities.initial);
  for (const Expr& output : step_.outputs) key_ = combine(key_, output.key());
}

void OdeSolver::evaluate(std::span<const std::span<const double>> args, std::span<double> result) const {
  const auto arguments = [&](std::size_t k, std::size_t i, std::size_t) { return args[k][i]; };
  // A known problem is solved only once, so it can have the whole limit.
  OdeIntegrator(*this, 1, folded_stepper).run(arguments, result.data(), /*reviews_pace=*/false);
  if (is_given_up(result.back())) ++folds_given_up;
}

bool OdeSolver::has_gradient() const {
  return frame_.columns == 0 &&
         bmod::has_gradient(system_->derivative, std::array{system_->state, system_->parameters});
}

std::vector<Expr> OdeSolver::adjoints(const Expr& solution, const Expr& adjoint) const {
  if (!has_gradient()) return {};
  const Sensitivities wanted{!solution.arg(0).known(), !solution.arg(1).known()};
  const std::size_t rows = solution.size(), columns = wanted.count(*system_);
  limits::check_array_size(static_cast<double>(rows) * static_cast<double>(columns + 1));
  const auto solver = std::make_shared<const OdeSolver>(system_, wanted);
  const Expr slopes = slice(call(solver, solution->args, solver->size()), rows, rows * columns);
  const Expr total = matmul(slopes, adjoint, {columns, rows, 1, true});
  const std::size_t split = wanted.initial ? system_->state.size() : 0;
  return {wanted.initial ? slice(total, 0, split) : Expr(),
          wanted.parameters ? slice(total, split, columns - split) : Expr()};
}

Expr OdeSolver::by_product(const Expr& solution) const {
  if (frame_.columns == 0) return {};
  const auto solver = std::make_shared<const OdeSolver>(system_);
  return call(solver, solution->args, solver->size());
}

}  // namespace bmod
