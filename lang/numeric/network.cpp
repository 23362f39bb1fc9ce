#include "lang/numeric/network.hpp"

#include <Eigen/SparseCholesky>

#include "lang/base/interrupt.hpp"

namespace bmod {
namespace {

Eigen::Map<Eigen::VectorXd> as_column(std::span<double> x) { return {x.data(), std::ssize(x)}; }

}  // namespace

struct NetworkFactor::State : Eigen::SimplicialLLT<Eigen::SparseMatrix<double>> {};

NetworkFactor::NetworkFactor(std::span<const Edge> edges, std::span<const double> diagonal, double weight)
    : state_(std::make_unique<State>()) {
  poll_interrupt();
  std::vector<Eigen::Triplet<double>> entries;
  for (std::size_t i = 0; i < diagonal.size(); ++i) entries.emplace_back(i, i, diagonal[i]);
  for (const auto& [a, b] : edges) entries.emplace_back(std::max(a, b), std::min(a, b), -weight);
  Eigen::SparseMatrix<double> lower(std::ssize(diagonal), std::ssize(diagonal));
  lower.setFromTriplets(entries.begin(), entries.end());
  state_->compute(lower);
}

NetworkFactor::~NetworkFactor() = default;

double NetworkFactor::log_determinant() const {
  return 2 * Eigen::VectorXd(state_->matrixL().nestedExpression().diagonal()).array().log().sum();
}

void NetworkFactor::solve(std::span<double> x) const { as_column(x) = Eigen::VectorXd(state_->solve(as_column(x))); }

void NetworkFactor::correlate(std::span<double> noise) const {
  as_column(noise) = state_->permutationPinv() * Eigen::VectorXd(state_->matrixU().solve(as_column(noise)));
}

// A solve from a unit vector skips the zeros, and so visits only the ancestors of its column.
std::vector<double> NetworkFactor::inverse_diagonal() const {
  std::vector<double> diagonal;
  Eigen::VectorXd column;
  for (Eigen::Index i = 0; i < state_->rows(); ++i) {
    poll_interrupt();
    column = Eigen::VectorXd::Unit(state_->rows(), state_->permutationP().indices()[i]);
    state_->matrixL().solveInPlace(column);
    diagonal.push_back(column.squaredNorm());
  }
  return diagonal;
}

}  // namespace bmod
