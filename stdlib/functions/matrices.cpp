// Linear algebra. Axes that are summed over pair by label where both are indexed by text.
#include <array>
#include <cmath>

#include "lang/base/limits.hpp"
#include "lang/graph/triangles.hpp"
#include "stdlib/functions/lu.hpp"
#include "stdlib/functions/operands.hpp"
#include "stdlib/functions/sections.hpp"

namespace bmod {
namespace {

Array vector_of(const Bound& call, std::string_view parameter) {
  Array x = call.numbers(parameter);
  if (x.shape.size() != 1) throw wrong_argument(call, parameter, "a vector");
  return x;
}

// Its columns are put in the order of its rows, if both are labelled alike.
Array square_matrix(const Bound& call, std::string_view parameter) {
  Array x = complete_numbers(call, parameter);
  if (x.shape.size() != 2 || x.shape[0].length() != x.shape[1].length()) {
    throw wrong_argument(call, parameter, "a square matrix");
  }
  if (!x.shape[0].is_text() || !x.shape[1].is_text()) return x;
  for (const double label : x.shape[0].labels()) {
    if (!x.shape[1].position(label)) return x;
  }
  return {aligned(x, 1, x.shape[0]), {x.shape[0], x.shape[0]}};
}

Array product(const Array& left, const Array& right, std::string_view name) {
  const Axis& inner = left.shape.back();
  if (inner.length() != right.shape[0].length()) {
    throw Error("the sides of `{}` do not fit: the left has {} and the right has {}", name, describe(left.shape),
                describe(right.shape))
        .hint("the last axis of the left must be as long as the first axis of the right");
  }
  Shape shape;
  if (left.shape.size() == 2) shape.push_back(fixed(left.shape[0]));
  if (right.shape.size() == 2) shape.push_back(fixed(right.shape[1]));
  const Dimensions dimensions{left.shape.size() == 2 ? shape.front().length() : 1, inner.length(),
                              right.shape.size() == 2 ? shape.back().length() : 1};
  limits::check_array_size(static_cast<double>(dimensions.rows) * static_cast<double>(dimensions.columns));
  const Expr paired = aligned(right, 0, inner);
  return {shape.empty() ? sum(left.data * paired) : matmul(left.data, paired, dimensions), shape};
}

Value dot(const Bound& call) {
  const Array a = vector_of(call, "a"), b = vector_of(call, "b");
  refuse_missing(a, call.what("a"), call.find("a")->span);
  refuse_missing(b, call.what("b"), call.find("b")->span);
  return product(a, b, "dot");
}

Value outer(const Bound& call) {
  const Array a = vector_of(call, "a"), b = vector_of(call, "b");
  return Array{repeat_each(a.data, b.data.size()) * tile(b.data, a.data.size()), {a.shape[0], b.shape[0]}};
}

Value transposition(const Bound& call) {
  const Array x = as_matrix(call.array("x"));
  if (x.shape.size() != 2) throw wrong_argument(call, "x", "a matrix").hint("column(x) stands a vector on end");
  return transposed(x);
}

Value identity(const Bound& call) {
  require_known(call, "n");
  const std::size_t n = call.count("n");
  return Array{identity_matrix(n), {call.axis("n"), call.axis("n")}};
}

Value diag(const Bound& call) {
  const Array x = call.numbers("x");
  if (x.shape.empty()) throw wrong_argument(call, "x", "a vector or a square matrix").hint("see identity(n)");
  if (x.shape.size() == 1) {
    limits::check_array_size(std::pow(static_cast<double>(x.data.size()), 2));
    return Array{diagonal_matrix(x.data), {x.shape[0], x.shape[0]}};
  }
  const Array matrix = square_matrix(call, "x");
  return Array{diagonal(matrix.data, matrix.shape[0].length()), {matrix.shape[0]}};
}

void require_symmetric(const Bound& call, const Array& x) {
  const std::size_t n = x.shape[0].length();
  if (!x.data.known()) {
    const std::optional<std::size_t> cell = asymmetric_cell(x.data, n);
    if (!cell) return;
    throw argument_error(call, "x",
                         fmt::format("is not symmetric: {} and {} differ", subscript(x.shape, *cell),
                                     subscript(x.shape, *cell % n * n + *cell / n)));
  }
  const auto at = [&](std::size_t i, std::size_t j) { return x.data.value(i * n + j); };
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (!(std::abs(at(i, j) - at(j, i)) > 1e-8 * std::sqrt(std::abs(at(i, i) * at(j, j))))) continue;
      throw argument_error(call, "x",
                           fmt::format("is not symmetric: {} is {}, but {} is {}", subscript(x.shape, i * n + j),
                                       written(at(i, j)), subscript(x.shape, j * n + i), written(at(j, i))));
    }
  }
}

Value cholesky_factor(const Bound& call) {
  const Array x = square_matrix(call, "x");
  require_symmetric(call, x);
  const Expr lower = cholesky(x.data, x.shape[0].length());
  if (lower.known() && has_nan(lower)) throw argument_error(call, "x", "is not positive definite");
  return Array{lower, x.shape};
}

// Gives the relative error of solving by a known matrix.
double require_regular(const Bound& call, std::string_view parameter, const Expr& matrix, std::size_t n) {
  constexpr double most_error = 1e-3;
  if (!matrix.known()) return 0;
  const double error = error_of_solving(matrix, n);
  if (error <= most_error) return error;
  if (std::isnan(error)) throw argument_error(call, parameter, "is singular, so it has no inverse");
  throw argument_error(call, parameter,
                       "is so nearly singular that rounding leaves fewer than three digits of the result")
      .hint("centre or drop columns that are nearly alike, or add a little to the diagonal");
}

// Only where it would show. For a large matrix the bound is loose, and errors make each later factoring far dearer.
Expr with_rounding_error(const Expr& solution, const Expr& matrix, std::size_t n, double relative_error) {
  const double negligible = solution.size() <= 1024 ? 1e-7 : 1e-5;
  if (!solution.known() || relative_error < negligible || !solution->errors.empty()) return solution;
  const Dimensions shape{n, n, solution.size() / n};
  const Expr bound = matmul(abs(lu_inverse(matrix, n)), matmul(abs(matrix), abs(solution), shape), shape);
  return Expr(solution->values, (0x1p-53 * bound)->values);
}

Value solve(const Bound& call) {
  const Array a = square_matrix(call, "a"), b = complete_numbers(call, "b");
  const std::size_t n = a.shape[0].length();
  if (b.shape.empty() || b.shape.size() > 2 || b.shape[0].length() != n) {
    throw wrong_argument(call, "b", fmt::format("a vector or a matrix with {} rows", n));
  }
  const double error = require_regular(call, "a", a.data, n);
  Array x{lu_solve(a.data, aligned(b, 0, with_rows_named(a.shape, b.shape[0])[0]), n), b.shape};
  x.data = with_rounding_error(x.data, a.data, n, error);
  if (!a.shape[1].is_plain()) x.shape[0] = a.shape[1];
  return x;
}

Value inverse(const Bound& call) {
  const Array x = square_matrix(call, "x");
  const std::size_t n = x.shape[0].length();
  const double error = require_regular(call, "x", x.data, n);
  return Array{with_rounding_error(lu_inverse(x.data, n), x.data, n, error), {x.shape[1], x.shape[0]}};
}

Value logdet(const Bound& call) {
  const Array x = square_matrix(call, "x");
  const Expr result = log_abs_determinant(x.data, x.shape[0].length());
  if (!result.is_all(-infinity)) require_regular(call, "x", x.data, x.shape[0].length());
  return Array{result};
}

Array factor_of(const Value& side, std::string_view what) {
  Array x = side.numbers(what);
  if (x.shape.empty() || x.shape.size() > 2) {
    throw Error("{} must be a vector or a matrix, but it is {}", what, side.describe())
        .hint("`*` multiplies element by element");
  }
  return x;
}

constexpr std::array matrix_builtins{
    Builtin{"dot(a, b)", "Matrices", "The sum of the products of two vectors.", "dot([1, 2], [3, 4])", dot},
    Builtin{"outer(a, b)", "Matrices", "The matrix of a[i] * b[j].", "outer([1, 2], [3, 4])", outer},
    Builtin{"transpose(x)", "Matrices", "Rows as columns.", "transpose([[1, 2, 3], [4, 5, 6]])", transposition},
    Builtin{"identity(n)", "Matrices", "The n by n identity matrix.", "identity(2)", identity},
    Builtin{"diag(x)", "Matrices", "The diagonal of a matrix, or the matrix with a vector as its diagonal.",
            "diag([1, 2])", diag},
    Builtin{.signature = "cholesky(x)",
            .kind = "Matrices",
            .help = "The lower triangular L with L @ transpose(L) = x.",
            .example = "cholesky([[4, 2], [2, 3]])",
            .call = cholesky_factor,
            .ties_rows = true},
    Builtin{"solve(a, b)", "Matrices", "The x with a @ x = b.", "solve([[0, 2], [4, 1]], [6, 5])", solve},
    Builtin{"inverse(x)", "Matrices", "The inverse of a square matrix.", "inverse([[4, 2], [2, 3]])", inverse},
    Builtin{"logdet(x)", "Matrices", "The log of the absolute value of the determinant.", "logdet([[4, 2], [2, 3]])",
            logdet},
};

}  // namespace

std::span<const Builtin> matrix_functions() { return matrix_builtins; }

// A `missing` in one row of a design matrix makes only that row of the product missing, as `a + b * x` would.
Value matrix_product(const Value& left, const Value& right) {
  Array a = factor_of(left, "the left side of `@`");
  const Array b = factor_of(right, "the right side of `@`");
  if (!is_bare_empty(b.shape)) a = as_matrix(std::move(a), b.shape[0].length());
  try {
    return product(a, b, "@");
  } catch (Error& error) {
    if (!has_columns_first(left) && !has_columns_first(right)) throw;
    throw std::move(error).hint("the fields of a record are its rows here; columns(...) makes them columns");
  }
}

}  // namespace bmod
