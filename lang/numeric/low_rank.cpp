#include "lang/numeric/low_rank.hpp"

#include <Eigen/Cholesky>

#include "lang/numeric/numbers.hpp"
#include "lang/numeric/special.hpp"

namespace bmod {
namespace {

Eigen::Map<const Eigen::VectorXd> read_as_column(std::span<const double> x) { return {x.data(), std::ssize(x)}; }

}  // namespace

// In units of the noise the covariance is I + G G' + E. The trace of E bounds what leaving it out does to the log
// determinant, and the relative change in the sum of squares. Harbrecht, Peters and Schneider (2012).
std::optional<double> low_rank_log_density(const NoisySignal& covariance, std::span<const double> x) {
  constexpr double negligible_trace = 1e-8;
  const Eigen::Index n = std::ssize(x);
  const Eigen::VectorXd units = read_as_column(covariance.noise).cwiseSqrt().cwiseInverse();
  Eigen::VectorXd left = read_as_column(covariance.diagonal).cwiseProduct(units.cwiseAbs2());
  if (!left.allFinite()) return std::nullopt;
  const double rounding = 1e-14 * left.maxCoeff();
  Eigen::MatrixXd factor(n, n / 4);
  Eigen::Index rank = 0;
  for (Eigen::Index pivot = 0; left.sum() > negligible_trace && left.maxCoeff(&pivot) > rounding; ++rank) {
    if (rank == factor.cols()) return std::nullopt;
    Eigen::VectorXd next = units[pivot] * read_as_column(covariance.column(pivot)).cwiseProduct(units);
    next.noalias() -= factor.leftCols(rank) * factor.row(pivot).head(rank).transpose();
    factor.col(rank) = next / std::sqrt(left[pivot]);
    left -= factor.col(rank).cwiseAbs2();
  }
  if (!left.allFinite() || left.minCoeff() < -100 * rounding) return std::nullopt;  // the signal is indefinite

  const auto g = factor.leftCols(rank);
  Eigen::MatrixXd precision = Eigen::MatrixXd::Identity(rank, rank);
  if (rank > 0) precision.selfadjointView<Eigen::Lower>().rankUpdate(g.transpose());
  const Eigen::LLT<Eigen::MatrixXd> root(precision);
  if (root.info() != Eigen::Success) return std::nullopt;
  const Eigen::VectorXd scaled = read_as_column(x).cwiseProduct(units), z = root.solve(g.transpose() * scaled);
  return units.array().log().sum() - root.matrixLLT().diagonal().array().log().sum() -
         ((scaled - g * z).squaredNorm() + z.squaredNorm()) / 2 - static_cast<double>(n) * special::log_sqrt_two_pi;
}

double full_rank_log_density(const NoisySignal& covariance, std::span<const double> x) {
  const Eigen::Index n = std::ssize(x);
  Eigen::MatrixXd matrix(n, n);
  for (Eigen::Index j = 0; j < n; ++j) matrix.col(j) = read_as_column(covariance.column(j));
  matrix.diagonal() += read_as_column(covariance.noise);
  const Eigen::LLT<Eigen::MatrixXd> root(matrix);
  if (root.info() != Eigen::Success) return not_a_number;
  const Eigen::VectorXd z = root.matrixL().solve(read_as_column(x));
  return -root.matrixLLT().diagonal().array().log().sum() - z.squaredNorm() / 2 -
         static_cast<double>(n) * special::log_sqrt_two_pi;
}

}  // namespace bmod
