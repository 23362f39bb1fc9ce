#include "lang/graph/ode/ode.hpp"

#include <array>

#include "lang/base/limits.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/ode/solver.hpp"

namespace bmod {
namespace {

constexpr double usual_least_error = 1e-50, thorough_least_error = 1e-290;

// The largest parts of the derivative that are unknown or inexact, but do not change along the solution.
std::vector<Expr> parameters_of(const OdeProblem& problem) {
  const std::span<const Expr> root(&problem.derivative, 1);
  const KeySet changing = dependent_nodes(root, UnknownSet(std::array{problem.time, problem.state}));
  const auto changes = [&](const Expr& node) { return changing.contains(node.key()); };
  std::vector<Expr> parameters = topological(root, changes);
  std::erase_if(parameters, [&](const Expr& node) { return (node.known() && node->errors.empty()) || changes(node); });
  return parameters;
}

}  // namespace

Expr solve_ode(const OdeProblem& problem) {
  const std::size_t n = problem.state.size();
  if (n == 0 || problem.times.empty()) return Expr(std::vector<double>());
  limits::check_array_size(static_cast<double>(n) * static_cast<double>(problem.times.size()));
  const std::vector<Expr> pieces = parameters_of(problem);
  const Expr parameters = concat(pieces);

  const Expr placeholder = Expr::unknown(key_of("ode parameters"), parameters.size());
  Substitution enclose;
  std::size_t offset = 0;
  for (const Expr& piece : pieces) {
    enclose.set(piece, slice(placeholder, offset, piece.size()));
    offset += piece.size();
  }
  const auto solver = std::make_shared<const OdeSolver>(std::make_shared<const OdeSystem>(
      OdeSystem{problem.time, problem.state, placeholder, broadcast(enclose(problem.derivative), n), problem.times,
                problem.start, problem.relative_tolerance, problem.absolute_tolerance,
                problem.is_thorough ? thorough_least_error : usual_least_error}));
  return call(solver, {broadcast(problem.initial, n), parameters}, solver->size());
}

bool is_solve(const Expr& node) {
  return node->custom && dynamic_cast<const OdeSolver*>(node->custom.get()) != nullptr;
}

std::vector<Expr> solves_in(std::span<const Expr> roots) {
  std::vector<Expr> found = topological(roots);
  std::erase_if(found, std::not_fn(is_solve));
  return found;
}

Substitution closer_solves(std::span<const Expr> solves, double tightening, bool are_thorough) {
  Substitution closer;
  for (const Expr& solve : solves) {
    OdeSystem system = dynamic_cast<const OdeSolver&>(*solve->custom).system();
    system.relative_tolerance = std::max(system.relative_tolerance / tightening, tightest_tolerance);
    if (system.absolute_tolerance) *system.absolute_tolerance /= tightening;
    if (are_thorough) system.least_error = thorough_least_error;
    const auto solver = std::make_shared<const OdeSolver>(std::make_shared<const OdeSystem>(std::move(system)));
    closer.set(solve, call(solver, {closer(solve.arg(0)), closer(solve.arg(1))}, solver->size()));
  }
  return closer;
}

Substitution solves_with_errors_added(std::span<const Expr> solves) {
  const Substitution closer = closer_solves(solves, telling_tightening);
  Substitution moved;
  for (const Expr& solve : solves) {
    const double tolerance = dynamic_cast<const OdeSolver&>(*solve->custom).system().relative_tolerance;
    moved.set(solve, solve + 2 * abs(solve - closer(solve)) + tolerance * abs(solve));
  }
  return moved;
}

}  // namespace bmod
