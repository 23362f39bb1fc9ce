#include "runtime/infer/ellipse.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "lang/graph/expr.hpp"

namespace bmod {

double dot(std::span<const double> a, std::span<const double> b) {
  // Eight sums, so that each addition need not wait for the one before.
  std::array<double, 8> sums{};
  std::size_t i = 0;
  for (; i + sums.size() <= a.size(); i += sums.size()) {
#pragma GCC unroll 8
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += a[i + k] * b[i + k];
  }
  double total = i == 0 ? 0 : std::reduce(sums.begin(), sums.end());
  for (; i < a.size(); ++i) total += a[i] * b[i];
  return total;
}

void add_scaled(std::span<double> to, double scale, std::span<const double> x) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += scale * x[i];
}

std::vector<double> cholesky_factor(std::vector<double> matrix, std::size_t n) {
  if (n == 0) return {};
  std::vector<double> factor = cholesky(Expr(std::move(matrix)), n)->values;
  bool is_valid = std::ranges::all_of(factor, [](double x) { return std::isfinite(x); });
  for (std::size_t i = 0; i < n; ++i) is_valid = is_valid && factor[i * n + i] > 0;
  return is_valid ? factor : std::vector<double>();
}

std::optional<Ellipse> Ellipse::fit(std::span<const double> rows, std::size_t dimension,
                                    std::span<const double> weights) {
  const std::size_t count = rows.size() / dimension;
  if (count <= dimension) return std::nullopt;
  const auto weight = [&](std::size_t row) { return weights.empty() ? 1 / static_cast<double>(count) : weights[row]; };
  std::vector<double> centre(dimension), scatter(dimension * dimension), offset(dimension);
  for (std::size_t row = 0; row < count; ++row) add_scaled(centre, weight(row), row_of(rows, dimension, row));
  for (std::size_t row = 0; row < count; ++row) {
    for (std::size_t i = 0; i < dimension; ++i) {
      offset[i] = rows[row * dimension + i] - centre[i];
      add_scaled({&scatter[i * dimension], i + 1}, weight(row) * offset[i], offset);
    }
  }
  for (std::size_t i = 0; i < dimension; ++i) {
    for (std::size_t j = 0; j < i; ++j) scatter[j * dimension + i] = scatter[i * dimension + j];
  }
  std::vector<double> factor = cholesky_factor(std::move(scatter), dimension);
  if (factor.empty()) return std::nullopt;
  return Ellipse{std::move(centre), std::move(factor)};
}

double Ellipse::log_determinant() const {
  double total = 0;
  for (std::size_t i = 0; i < dimension(); ++i) total += std::log(factor[i * dimension() + i]);
  return total;
}

void Ellipse::place(std::span<const double> z, std::span<double> x) const {
  const std::size_t n = dimension();
  for (std::size_t i = 0; i < n; ++i) x[i] = centre[i] + dot({&factor[i * n], i + 1}, z);
}

double Ellipse::whiten(std::span<const double> x, std::span<double> z) const {
  const std::size_t n = dimension();
  for (std::size_t i = 0; i < n; ++i) z[i] = (x[i] - centre[i] - dot({&factor[i * n], i}, z)) / factor[i * n + i];
  return dot(z.first(n), z);
}

double Ellipse::squared_distance(std::span<const double> x) const {
  std::vector<double> z(dimension());
  return whiten(x, z);
}

}  // namespace bmod
