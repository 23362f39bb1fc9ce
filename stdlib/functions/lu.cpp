#include "stdlib/functions/lu.hpp"

#include <limits>

#include "lang/base/limits.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/dense.hpp"

namespace bmod {
namespace {

class Determinant : public Custom {
 public:
  explicit Determinant(std::size_t n) : n_(n) {}
  Key key() const override { return combine(key_of("determinant"), n_); }

  void evaluate(std::span<const std::span<const double>> args, std::span<double> result) const override {
    result[0] = dense::determinant(args[0], n_);
  }

 private:
  std::size_t n_;
};

class Solve : public Custom {
 public:
  explicit Solve(std::size_t n) : n_(n) {}
  Key key() const override { return combine(key_of("solve"), n_); }

  void evaluate(std::span<const std::span<const double>> args, std::span<double> result) const override {
    dense::solve(args[0], args[1], n_, result);
  }

  // With X = inverse(A) B: adj B = inverse(A') adj X, and adj A = -adj B X'.
  bool has_gradient() const override { return true; }
  std::vector<Expr> adjoints(const Expr& call, const Expr& adjoint) const override {
    const Expr of_right = lu_solve(transpose(call.arg(0), n_, n_), broadcast(adjoint, call.size()), n_);
    return {-matmul(of_right, call, {n_, call.size() / n_, n_, false, true}), of_right};
  }

  Expr divisor(const Expr& solution) const override {
    constexpr std::size_t most_rows = 12;
    const Expr& matrix = solution.arg(0);
    return n_ > most_rows || matrix.known() ? Expr() : call(std::make_shared<Determinant>(n_), {matrix}, 1);
  }

 private:
  std::size_t n_;
};

class LogDeterminant : public Custom {
 public:
  explicit LogDeterminant(std::size_t n) : n_(n) {}
  Key key() const override { return combine(key_of("logdet"), n_); }

  void evaluate(std::span<const std::span<const double>> args, std::span<double> result) const override {
    result[0] = dense::log_abs_determinant(args[0], n_);
  }

  bool has_gradient() const override { return true; }
  std::vector<Expr> adjoints(const Expr& call, const Expr& adjoint) const override {
    return {adjoint * transpose(lu_inverse(call.arg(0), n_), n_, n_)};
  }

 private:
  std::size_t n_;
};

}  // namespace

Expr lu_solve(const Expr& matrix, const Expr& right, std::size_t n) {
  // As a product the result is seen to be linear in the unknowns, which the exact methods need.
  if (matrix.known() && !right.known()) return matmul(lu_inverse(matrix, n), right, {n, n, right.size() / n});
  const auto solver = std::make_shared<Solve>(n);
  const Expr solution = call(solver, {matrix, right}, right.size());
  if (!solution.known() || n == 0) return solution;
  // Row exchanges can lose digits where the rows differ greatly in scale. One correction gets them back.
  const Dimensions shape{n, n, right.size() / n};
  const Expr plain(matrix->values), first(solution->values);
  const Expr residual = Expr(right->values) - matmul(plain, first, shape);
  const Expr scale = matmul(abs(plain), abs(first), shape);
  const bool is_rough = !less_equal(abs(residual), 1e-13 * scale).is_all(1) && less(scale, infinity).is_all(1);
  std::vector<double> values = (is_rough ? first + call(solver, {plain, residual}, right.size()) : first)->values;
  return Expr(std::move(values), solution->errors);
}

Expr lu_inverse(const Expr& matrix, std::size_t n) { return lu_solve(matrix, identity_matrix(n), n); }

Expr log_abs_determinant(const Expr& matrix, std::size_t n) {
  return n == 0 ? Expr(0.0) : call(std::make_shared<LogDeterminant>(n), {matrix}, 1);
}

// The spectral radius of |inverse(A)| |A|, by a few steps of the power method, is the condition number in the best
// units.
double error_of_solving(const Expr& matrix, std::size_t n) {
  if (n == 0) return 0;
  const Expr plain(matrix->values), sizes = abs(plain), inverse_sizes = abs(lu_inverse(plain, n));
  Expr direction = broadcast(1.0, n), growth;
  for (int step = 0; step < 6; ++step) {
    direction = matmul(inverse_sizes, matmul(sizes, direction, {n, n, 1}), {n, n, 1});
    growth = reduce(Op::max, direction);
    direction = direction / growth;
  }
  return growth.value() * std::numeric_limits<double>::epsilon() / 2;
}

Expr identity_matrix(std::size_t n) {
  limits::check_array_size(static_cast<double>(n) * static_cast<double>(n));
  return diagonal_matrix(broadcast(1.0, n));
}

}  // namespace bmod
