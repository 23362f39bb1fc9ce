#include "runtime/exact/gaussian/dense.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/Householder>

namespace bmod::conjugate {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

}  // namespace

// Eigen's own QR does not pivot rows, and without that a row of huge weight wipes out the digits of the others.
std::vector<double> upper_factor(std::span<const double> matrix, std::size_t columns) {
  const auto width = static_cast<Eigen::Index>(columns), height = std::ssize(matrix) / width;
  Eigen::MatrixXd work = Eigen::Map<const RowMajor>(matrix.data(), height, width);
  Eigen::VectorXd workspace(width);
  const Eigen::Index rank = std::min(height, width);
  std::vector<double> factor(rank * width);
  for (Eigen::Index k = 0; k < rank; ++k) {
    auto column = work.col(k).tail(height - k);
    Eigen::Index largest = 0;
    column.cwiseAbs().maxCoeff(&largest);
    work.row(k).swap(work.row(k + largest));
    double tau = 0;
    column.makeHouseholderInPlace(tau, factor[k * width + k]);
    work.bottomRightCorner(height - k, width - k - 1)
        .applyHouseholderOnTheLeft(work.col(k).tail(height - k - 1), tau, workspace.data());
    for (Eigen::Index j = k + 1; j < width; ++j) factor[k * width + j] = work(k, j);
  }
  return factor;
}

std::vector<double> eigenvectors(std::span<const double> symmetric, std::size_t n) {
  const auto size = static_cast<Eigen::Index>(n);
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
      Eigen::Map<const Eigen::MatrixXd>(symmetric.data(), size, size));
  std::vector<double> vectors(n * n);
  Eigen::Map<RowMajor>(vectors.data(), size, size) = solver.eigenvectors();
  return vectors;
}

}  // namespace bmod::conjugate
