#include "runtime/infer/sample/mcmc/metric.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/numeric/dense.hpp"

namespace bmod::mcmc {
namespace {

// Rows of draws, read in place, are the columns of these matrices.
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

constexpr Eigen::Index always_dense = 48, most_rank = 32;

Matrix as_columns(std::span<const double> rows, Eigen::Index width) {
  return Eigen::Map<const Matrix>(rows.data(), width, std::ssize(rows) / width);
}

template <typename Plain>
std::vector<double> numbers(const Plain& m) {
  return {m.data(), m.data() + m.size()};
}

// Read row by row, as `dense` reads them, these are the cells of the transpose.
dense::Numbers cells(const Matrix& m) { return {m.data(), static_cast<std::size_t>(m.size())}; }
std::span<double> cells(Matrix& m) { return {m.data(), static_cast<std::size_t>(m.size())}; }

Matrix times(const Matrix& a, const Matrix& b) {
  const std::size_t rows = a.rows(), inner = a.cols(), columns = b.cols();
  Matrix product(rows, columns);
  dense::multiply(cells(b), cells(a), {columns, inner, rows}, cells(product));
  return product;
}

Matrix transpose_times(const Matrix& a, const Matrix& b) { return times(a.transpose(), b); }
Matrix second_moments(const Matrix& draws) { return times(draws, draws.transpose()) / draws.cols(); }

Matrix inverse_of_lower(const Matrix& lower) {
  const std::size_t d = lower.rows();
  const Matrix upper = lower.transpose(), identity = Matrix::Identity(d, d);
  Matrix inverse(d, d);
  dense::solve_lower(cells(upper), cells(identity), {.rows = d, .columns = d, .transpose_left = true}, cells(inverse));
  return inverse;
}

// Chains that have not met yet must not pass their distance off as width.
Matrix within_chains(Matrix draws, Eigen::Index chains) {
  Eigen::Map<Matrix> by_iteration(draws.data(), draws.rows() * chains, draws.cols() / chains);
  const Vector means = by_iteration.rowwise().mean();
  by_iteration.colwise() -= means;
  return draws;
}

// Var(x) Var(g) is at least 1 for a smooth density. It is less where chains have hardly moved, or where walls and not
// slopes hold them in, and `least_product` limits how far beyond the spread seen the scale may then reach.
Vector fit_scales(const Matrix& x, const Matrix& g, double least_product) {
  const Vector spread = x.rowwise().squaredNorm() / x.cols(), slope = g.rowwise().squaredNorm() / g.cols();
  return spread.binaryExpr(slope, [&](double a, double b) {
    const double scale = std::sqrt(a / std::sqrt(std::max(a * b, least_product)));
    return scale > 0 && std::isfinite(scale) ? scale : 1;
  });
}

struct Inverses {
  Matrix forward, backward;
};

// C such that S = C C' solves S Cov(g) S = Cov(x).
Inverses fit_full(const Matrix& x, const Matrix& g, double least_product) {
  const Matrix identity = Matrix::Identity(x.rows(), x.rows());
  const double ridge = 1e-7 * x.squaredNorm() / x.size();  // keeps the scale of a direction that no draw explored
  const Matrix spread = second_moments(x) + ridge * identity;
  Matrix upper(x.rows(), x.rows());
  if (!dense::cholesky(cells(spread), x.rows(), cells(upper))) return {identity, identity};
  const Matrix lower = upper.transpose(), slope = times(upper, times(second_moments(g) + ridge * identity, lower));
  const dense::Spectrum spectrum = dense::spectrum(cells(slope), x.rows());
  if (!spectrum.converged) return {identity, identity};
  const Vector roots = as_columns(spectrum.values, x.rows()).cwiseMax(least_product).cwiseSqrt().cwiseSqrt();
  const Matrix turn = as_columns(spectrum.vectors, x.rows());  // an eigenvector in each row
  return {times(lower, turn.transpose()) * roots.cwiseInverse().asDiagonal(),
          roots.asDiagonal() * times(turn, inverse_of_lower(lower))};
}

// Unit vectors that span the columns, those that carry most of them last.
Matrix principal_directions(const Matrix& columns, double least_square) {
  const Matrix gram = transpose_times(columns, columns);
  const dense::Spectrum spectrum = dense::spectrum(cells(gram), gram.rows());
  const Vector squares = as_columns(spectrum.values, gram.rows());
  const Eigen::Index rank = (squares.array() > std::max(least_square, 1e-12 * squares.maxCoeff())).count();
  return times(columns, as_columns(spectrum.vectors, gram.rows()).bottomRows(rank).transpose()) *
         squares.tail(rank).cwiseSqrt().cwiseInverse().asDiagonal();
}

// The directions in which x + g, which would be 0 under a perfect fit, stands out from the noise of the rest.
Matrix misfit_directions(const Matrix& x, const Matrix& g) {
  const Matrix residuals = (x + g) / std::sqrt(x.cols());
  const Eigen::Index rank = std::min({most_rank, x.rows(), x.cols() / 3});
  if (rank == 0 || !(residuals.squaredNorm() > 0) || !residuals.allFinite()) return Matrix(x.rows(), 0);
  Matrix basis = principal_directions(residuals.rightCols(rank), 0), shares;
  for (int round = 0; round < 3 && basis.cols() > 0; ++round) {
    shares = principal_directions(transpose_times(basis, residuals).transpose(), 0);
    basis = principal_directions(times(residuals, shares), 0);
  }
  if (basis.cols() == 0) return basis;
  const Matrix leading = times(residuals, shares);
  const double noise = (residuals.squaredNorm() - leading.squaredNorm()) / x.rows();
  return principal_directions(leading,
                              std::max(0.1, 2 * noise * std::pow(1 + std::sqrt(1.0 * x.rows() / x.cols()), 2)));
}

}  // namespace

// F = diag(scales) C if dense, and otherwise diag(scales) (I + basis (C - I) basis').
struct Metric::Factor {
  Vector centre, scales;
  bool is_dense = false;
  Matrix basis;
  Inverses core;

  Matrix turned(const Matrix& by, const Matrix& columns) const {
    if (is_dense) return times(by, columns);
    if (basis.cols() == 0) return columns;
    const Matrix inside = transpose_times(basis, columns);
    return columns + times(basis, times(by, inside) - inside);
  }
  Matrix forward(const Matrix& z) const { return scales.asDiagonal() * turned(core.forward, z); }
  Matrix backward(const Matrix& x) const { return turned(core.backward, scales.cwiseInverse().asDiagonal() * x); }
  Matrix transposed(const Matrix& g) const { return turned(core.forward.transpose(), scales.asDiagonal() * g); }

  // Eigen stores by columns and the graph by rows, so each matrix arrives there as its transpose.
  Expr turned(const Expr& v, bool transpose) const {
    const std::size_t d = scales.size(), k = basis.cols();
    if (is_dense)
      return matmul(Expr(numbers(transpose ? core.forward : Matrix(core.forward.transpose()))), v, {d, d, 1});
    if (k == 0) return v;
    const Matrix change = core.forward - Matrix::Identity(k, k);
    const Matrix outward = times(transpose ? change : Matrix(change.transpose()), basis.transpose());
    return v + matmul(Expr(numbers(outward)), matmul(Expr(numbers(basis)), v, {k, d, 1}), {d, k, 1});
  }

  static Factor fitted(Matrix x, Matrix g, bool in_full, double least_product) {
    Factor fit{.scales = fit_scales(x, g, least_product), .is_dense = in_full};
    x = fit.scales.cwiseInverse().asDiagonal() * x;
    g = fit.scales.asDiagonal() * g;
    if (in_full) {
      fit.core = fit_full(x, g, least_product);
    } else if (fit.basis = misfit_directions(x, g); fit.basis.cols() > 0) {
      fit.core = fit_full(transpose_times(fit.basis, x), transpose_times(fit.basis, g), least_product);
      if (x.rows() > always_dense) fit.drop_weak_directions((x + g).squaredNorm() / x.cols());
    }
    return fit;
  }

  // Each direction costs four passes over the unknowns for every gradient. One that changes a variance by less than a
  // factor of 2, and takes away little of the misfit, was most likely fitted to noise.
  void drop_weak_directions(double total_misfit) {
    const Matrix stretch = times(core.forward, core.forward.transpose());
    const dense::Spectrum spectrum = dense::spectrum(cells(stretch), stretch.rows());
    if (!spectrum.converged) return;
    const Vector variances = as_columns(spectrum.values, stretch.rows());
    const Vector gains = variances.array() + variances.array().inverse() - 2;
    const double least_gain = std::min(0.5, 0.02 * (total_misfit - gains.sum()));
    std::vector<Eigen::Index> kept;
    for (Eigen::Index k = 0; k < gains.size(); ++k) {
      if (gains[k] > least_gain) kept.push_back(k);
    }
    const Matrix turn = as_columns(spectrum.vectors, stretch.rows())(kept, Eigen::all);
    const Vector roots = variances(kept).cwiseSqrt();
    basis = kept.empty() ? Matrix(basis.rows(), 0) : times(basis, turn.transpose());
    core = {roots.asDiagonal(), roots.cwiseInverse().asDiagonal()};
  }

  // This, which is dense, after `inner`.
  Factor composed(const Factor& inner) const {
    const Matrix identity = Matrix::Identity(scales.size(), scales.size());
    return {centre, scales, true, {}, {times(core.forward, inner.forward(identity)), inner.backward(core.backward)}};
  }
};

Metric::Metric(std::size_t dimension) {
  Factor identity{Vector::Zero(dimension), Vector::Ones(dimension), dimension <= always_dense};
  if (identity.is_dense) identity.core.forward = identity.core.backward = Matrix::Identity(dimension, dimension);
  factor_ = std::make_shared<Factor>(std::move(identity));
}

Metric::Metric(std::vector<double> centre, std::span<const double> factor) {
  const Eigen::Index d = std::ssize(centre);
  const Matrix lower = as_columns(factor, d).transpose();
  const Matrix inverse = inverse_of_lower(lower);
  factor_ = std::make_shared<Factor>(Factor{as_columns(centre, d), Vector::Ones(d), true, {}, {lower, inverse}});
}

// A dense metric is corrected from where it stands, so that digits are not lost however strong the correlations.
Metric Metric::refitted(const Window& window, bool settled) const {
  const Factor& old = *factor_;
  const Eigen::Index d = old.scales.size();
  const Matrix positions = as_columns(window.positions, d), gradients = as_columns(window.gradients, d);
  const Matrix x = within_chains(positions, window.chains), g = within_chains(gradients, window.chains);
  const double least_product = settled ? 0.1 : 1e-6;
  const bool in_full = x.cols() >= (d <= always_dense ? 3 : 6) * d;
  Factor fit = old.is_dense ? old.composed(Factor::fitted(old.backward(x), old.transposed(g), in_full, least_product))
                            : Factor::fitted(x, g, false, least_product);
  // The mean gradient is 0 in expectation, and for a Normal it cancels the noise in the mean position.
  fit.centre =
      positions.rowwise().mean() + fit.forward(fit.transposed(gradients.rowwise().mean()).cwiseMin(1).cwiseMax(-1));
  if (!fit.centre.allFinite() || !fit.core.backward.allFinite()) return *this;
  return Metric(std::make_shared<Factor>(std::move(fit)));
}

double Metric::misfit(const Window& window) const {
  const Eigen::Index d = factor_->scales.size();
  const Matrix residuals =
      as_columns(whitened_positions(window.positions), d) + factor_->transposed(as_columns(window.gradients, d));
  return residuals.squaredNorm() / residuals.size();
}

double Metric::conditional_sd(std::size_t coordinate) const {
  return 1 / factor_->backward(Vector::Unit(factor_->scales.size(), static_cast<Eigen::Index>(coordinate))).norm();
}

std::vector<double> Metric::positions(std::span<const double> whitened) const {
  return numbers(Matrix(factor_->forward(as_columns(whitened, factor_->scales.size())).colwise() + factor_->centre));
}

std::vector<double> Metric::gradients(std::span<const double> whitened) const {
  const Matrix turned =
      factor_->turned(factor_->core.backward.transpose(), as_columns(whitened, factor_->scales.size()));
  return numbers(Matrix(factor_->scales.cwiseInverse().asDiagonal() * turned));
}

std::vector<double> Metric::whitened_positions(std::span<const double> positions) const {
  return numbers(factor_->backward(as_columns(positions, factor_->scales.size()).colwise() - factor_->centre));
}

std::vector<double> Metric::whitened_gradients(std::span<const double> gradients) const {
  return numbers(factor_->transposed(as_columns(gradients, factor_->scales.size())));
}

Expr Metric::position(const Expr& whitened) const {
  return Expr(numbers(factor_->centre)) + Expr(numbers(factor_->scales)) * factor_->turned(whitened, false);
}

Expr Metric::whitened_gradient(const Expr& gradient) const {
  return factor_->turned(Expr(numbers(factor_->scales)) * gradient, true);
}

}  // namespace bmod::mcmc
