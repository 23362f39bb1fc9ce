#include "runtime/infer/target.hpp"

#include <cmath>

namespace bmod {
namespace {

std::vector<Expr> inputs_of(const Expr& free, std::span<const Expr> held) {
  std::vector<Expr> inputs{free};
  inputs.insert(inputs.end(), held.begin(), held.end());
  return inputs;
}

double nan_as_impossible(double log_density) { return std::isnan(log_density) ? -infinity : log_density; }

}  // namespace

Target::Target(const Expr& free, const Expr& log_density, std::size_t& gradient_count, std::span<const Expr> held,
               std::size_t threads)
    : program_(Program::with_gradient(inputs_of(free, held), log_density, threads)),
      dimension_(free.size()),
      gradient_count_(&gradient_count) {}

void Target::run(std::size_t used) {
  program_.run();
  *gradient_count_ += used;
}

double Target::log_density(std::size_t lane) const { return nan_as_impossible(program_.output()[lane]); }

std::vector<double> Target::evaluate(std::span<const double> points, std::size_t count, std::size_t more) {
  std::vector<double> rows = program_.evaluate(points, count, program_.input_size() - dimension_ - more);
  for (std::size_t i = 0; i < rows.size(); i += dimension_ + 1) rows[i] = nan_as_impossible(rows[i]);
  *gradient_count_ += count;
  return rows;
}

}  // namespace bmod
