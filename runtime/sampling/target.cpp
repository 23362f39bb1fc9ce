#include "runtime/sampling/target.hpp"

#include <cmath>

#include "lang/graph/differentiate.hpp"
#include "runtime/kernel/simplify.hpp"

namespace bmod {
namespace {

Program with_gradient(const Expr& free, const Expr& log_density, std::span<const Expr> held, std::size_t threads) {
  std::vector<Expr> inputs{free};
  inputs.insert(inputs.end(), held.begin(), held.end());
  const Expr simplified = kernel::simplify({&log_density, 1})[0];
  const std::vector<Expr> outputs{simplified, gradient(simplified, {&free, 1})[0]};
  return {inputs, outputs, threads};
}

double nan_as_impossible(double log_density) { return std::isnan(log_density) ? -infinity : log_density; }

}  // namespace

Target::Target(const Expr& free, const Expr& log_density, std::size_t& gradient_count, std::span<const Expr> held,
               std::size_t threads)
    : program_(with_gradient(free, log_density, held, threads)),
      dimension_(free.size()),
      gradient_count_(&gradient_count) {}

void Target::run(std::size_t used) {
  program_.run();
  *gradient_count_ += used;
}

double Target::log_density(std::size_t lane) const { return nan_as_impossible(program_.output()[lane]); }

std::vector<double> Target::evaluate(std::span<const double> points, std::size_t count) {
  std::vector<double> rows = program_.evaluate(points, count);
  for (std::size_t i = 0; i < rows.size(); i += dimension_ + 1) rows[i] = nan_as_impossible(rows[i]);
  *gradient_count_ += count;
  return rows;
}

}  // namespace bmod
