// Columns for a regression. On new rows each is as it was on the fitted ones.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "lang/base/limits.hpp"
#include "lang/base/text.hpp"
#include "lang/numeric/dense.hpp"
#include "stdlib/functions/operands.hpp"
#include "stdlib/functions/sections.hpp"

namespace bmod {
namespace {

Array finite_numbers(const Bound& call, std::string_view parameter, std::size_t axes) {
  if (call["x"].known() && !missing_positions(call.array("x").data).empty()) {
    throw argument_error(call, "x", "has missing values").hint("drop_missing(d, columns=[...]) leaves out such rows");
  }
  Array x = known_numbers(call, parameter);
  if (x.shape.size() != axes) throw wrong_argument(call, parameter, axes == 1 ? "a vector" : "a matrix");
  if (!std::ranges::all_of(x.data.values(), [](double value) { return std::isfinite(value); }))
    throw argument_error(call, parameter, "must hold only finite numbers");
  return x;
}

// The share of each row.
Expr row_shares(const Bound& call, std::size_t rows) {
  const Expr weights = call.has("weights") ? known_numbers(call, "weights").data : 1.0;
  if (weights.size() != 1 && weights.size() != rows) throw wrong_argument(call, "weights", "a weight for each row");
  const Expr total = sum(broadcast(weights, rows));
  if (!(std::ranges::min(weights.values()) >= 0 && total.value() > 0 && total.value() < infinity))
    throw argument_error(call, "weights", "must be finite, 0 or more, and not all 0");
  return broadcast(weights / total, rows);
}

std::vector<double> distinct_sorted(const Expr& x) {
  std::vector<double> values(x.values().begin(), x.values().end());
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

Array side_by_side(std::vector<Expr> columns, const Axis& rows) {
  const std::size_t count = columns.size();
  return {transpose(concat(std::move(columns)), count, rows.length()), {rows, Axis(count)}};
}

// Forsythe's recurrence, run on the fitted and the new points together.
Value polynomials_given(const Bound& call, const Bound& fitted) {
  const Array x = finite_numbers(call, "x", 1);
  const Expr old = finite_numbers(fitted, "x", 1).data;
  const std::size_t degree = call.count("degree", 1), n = old.size();
  if (degree == 0 || degree >= distinct_sorted(old).size())
    throw argument_error(call, call.has("degree") ? "degree" : "x",
                         "must be 1 or more, and below the number of distinct values");
  limits::check_array_size(static_cast<double>(degree) * static_cast<double>(n + x.data.size()));
  std::vector<Expr> columns;
  if (call.has("raw") && call["raw"].truth(call.what("raw"))) {
    for (std::size_t k = 1; k <= degree; ++k) columns.push_back(pow(x.data, static_cast<double>(k)));
    return side_by_side(std::move(columns), x.shape[0]);
  }
  const Expr points = concat({old, x.data}) - sum(old) / static_cast<double>(n);
  std::vector<Expr> earlier{broadcast(1 / std::sqrt(static_cast<double>(n)), points.size())};
  for (std::size_t k = 0; k < degree; ++k) {
    Expr next = points * earlier.back();
    for (const Expr& column : earlier) next = next - sum(slice(next * column, 0, n)) * column;
    earlier.push_back(next / sqrt(sum(square(slice(next, 0, n)))));
    columns.push_back(slice(earlier.back(), n, x.data.size()));
  }
  return side_by_side(std::move(columns), x.shape[0]);
}

// The double integral, from the left, of the hat that rises from a to 1 at b and falls to c.
Expr bend(const Expr& x, double a, double b, double c) {
  const Expr line = (c - a) / 2 * (x - (a + b + c) / 3);
  return select(less(x, b), pow(max(x - a, 0), 3) / (6 * (b - a)), line + pow(max(c - x, 0), 3) / (6 * (c - b)));
}

// A natural cubic spline's second derivative is a sum of hats, so the integral of its square is a tridiagonal form.
// The columns are multiplied by the inverse of that form's Cholesky factor, and the straight line is taken out of them.
Value spline_given(const Bound& call, const Bound& fitted) {
  const Array x = finite_numbers(call, "x", 1);
  const Expr old = finite_numbers(fitted, "x", 1).data;
  const std::vector<double> values = distinct_sorted(old);
  const std::size_t count = call.count("k", std::min<std::size_t>(10, values.size())), n = old.size();
  if (values.size() < 3) throw argument_error(call, "x", "needs three distinct values or more");
  if (count < 3 || count > values.size())
    throw argument_error(call, "k", fmt::format("must be from 3 to {}, the number of distinct values", values.size()));
  limits::check_array_size(static_cast<double>(count) * static_cast<double>(n + x.data.size()));
  const double low = values.front(), width = values.back() - low;
  std::vector<double> knots;
  for (std::size_t k = 0; k < count; ++k) {
    const double rank = static_cast<double>(k * (values.size() - 1)) / static_cast<double>(count - 1);
    const double below = values[static_cast<std::size_t>(rank)],
                 above = values[static_cast<std::size_t>(std::ceil(rank))];
    knots.push_back((std::lerp(below, above, rank - std::floor(rank)) - low) / width);
  }
  const auto average = [&](const Expr& column) { return sum(slice(column, 0, n)) / static_cast<double>(n); };
  const Expr points = (concat({old, x.data}) - low) / width, centred = points - average(points);
  std::vector<Expr> columns;
  Expr previous = 0.0, size = 0.0;
  double pivot = 1;
  for (std::size_t k = 1; k + 1 < count; ++k) {
    const double link = k == 1 ? 0 : (knots[k] - knots[k - 1]) / 6 / pivot;
    pivot = std::sqrt((knots[k + 1] - knots[k - 1]) / 3 - link * link);
    previous = (bend(points, knots[k - 1], knots[k], knots[k + 1]) - link * previous) / pivot;
    const Expr column = previous - average(previous) - average(previous * centred) / average(square(centred)) * centred;
    size = size + average(square(column));
    columns.push_back(slice(column, n, x.data.size()));
  }
  for (Expr& column : columns) column = column / sqrt(size);
  return side_by_side(std::move(columns), x.shape[0]);
}

// The sines vanish at three half-ranges from the middle of the data (Solin and Särkkä, 2020). Beyond two, that would
// show in a prediction.
Value sines_given(const Bound& call, const Bound& fitted) {
  constexpr double reach = 3, trusted = 2;
  const Array x = finite_numbers(call, "x", 1);
  const std::vector<double> values = distinct_sorted(finite_numbers(fitted, "x", 1).data);
  const std::size_t count = call.count("k", 40);
  if (values.size() < 2) throw argument_error(call, "x", "needs two distinct values or more");
  if (count == 0) throw wrong_argument(call, "k", "1 or more");
  limits::check_array_size(static_cast<double>(count) * static_cast<double>(x.data.size()));
  const double middle = std::midpoint(values.front(), values.back()), half = values.back() - middle;
  for (const double value : x.data.values()) {
    if (std::abs(value - middle) <= trusted * half) continue;
    throw Error("this Gaussian process reaches from {} to {}, so it cannot predict at {}",
                written(middle - trusted * half), written(middle + trusted * half), written(value));
  }
  const Expr angles = std::numbers::pi * ((x.data - middle) / half + reach) / (2 * reach);
  std::vector<Expr> columns;
  for (std::size_t k = 1; k <= count; ++k) columns.push_back(sin(static_cast<double>(k) * angles) / std::sqrt(reach));
  return side_by_side(std::move(columns), x.shape[0]);
}

// The free columns, and then those that are kept.
Index columns_in_order(const Bound& call, const Axis& columns, std::size_t& free) {
  Index order = consecutive(columns.length());
  free = order.size();
  if (!call.has("keep")) return order;
  require_known(call, "keep");
  const Array kept = call.array("keep");
  for (const double label : kept.data.values()) {
    const auto position = std::ranges::find(order, columns.position(label).value_or(unmatched));
    if (position - order.begin() >= static_cast<std::ptrdiff_t>(free))
      throw wrong_argument(call, "keep", "some of the columns of `x`, once each");
    std::rotate(position, position + 1, order.end());
    --free;
  }
  return order;
}

// With x = QR, it is the inverse of R, in which the rows of the kept columns are first made those of the identity.
Value whitening(const Bound& call) {
  // Rounding alone leaves about 1e-16 of the columns that one is made from.
  constexpr double least_remainder = 1e-11;
  const Array x = finite_numbers(call, "x", 2);
  const std::size_t n = x.shape[0].length(), p = x.shape[1].length();
  if (n == 0 || p == 0) throw argument_error(call, "x", "has no elements");
  limits::check_array_size(static_cast<double>(p) * static_cast<double>(p));
  std::size_t free = 0;
  const Index order = columns_in_order(call, x.shape[1], free);
  const Expr roots = sqrt(row_shares(call, n));
  std::vector<double> cells(std::max(n, p) * p), sizes(p), inverse(p * p), column(p);
  for (std::size_t i = 0; i < n * p; ++i) cells[i] = roots.value(i / p) * x.data.value(i / p * p + order[i % p]);
  const std::vector<double> upper = dense::upper_factor(cells, p);
  for (std::size_t k = 0; k < p; ++k) {
    for (std::size_t j = 0; j <= k; ++j) sizes[k] = std::hypot(sizes[k], upper[j * p + k]);
    std::ranges::fill(column, 0);
    column[k] = k < free ? 1 / std::abs(upper[k * p + k]) : 1;
    double bulk = column[k] * sizes[k];
    for (std::size_t j = std::min(k, free); j-- > 0;) {
      column[j] = -std::inner_product(&column[j + 1], &column[k] + 1, &upper[j * p + j + 1], 0.0) / upper[j * p + j];
      bulk += std::abs(column[j]) * sizes[j];
    }
    if (k < free && !(bulk * least_remainder < 1)) {
      const double label = x.shape[1].label(order[k]);
      throw Error("the column `{}` is {}, so the data cannot tell its coefficient",
                  x.shape[1].is_text() ? text_of(label) : written(label),
                  sizes[k] == 0 ? "0 in every row" : "determined by the others")
          .hint("leave out a term, or give this coefficient a prior of its own");
    }
    for (std::size_t j = 0; j <= k; ++j) inverse[order[j] * p + k] = column[j];
  }
  return Array{Expr(std::move(inverse)), {x.shape[1], Axis(p)}};
}

Value interaction(const Bound& call) {
  const auto label = [](double value, Element element) {
    return element == Element::text      ? text_of(value)
           : element == Element::boolean ? written(value, element)
                                         : fmt::format("{}", value + 0.0);
  };
  require_known(call, "a");
  Array joined = call.array("a");
  for (const Argument* argument : call.rest()) {
    const Array next = argument->value.array("an argument of `interaction`");
    if (!next.data.known()) throw Error("the arguments of `interaction` must be known").at(argument->span);
    const auto join_labels = [&](const std::vector<Expr>& pair) {
      std::vector<double> codes(pair[0].size() == 1 ? pair[1].size() : pair[0].size(), missing);
      std::unordered_map<double, double> firsts;
      for (std::size_t i = 0; i < codes.size(); ++i) {
        const double a = pair[0].value(i), b = pair[1].value(i);
        if (std::isunordered(a, b)) continue;
        codes[i] = code_of(label(a, joined.element) + ":" + label(b, next.element));
        if (firsts.emplace(codes[i], a).first->second != a)
          throw Error("two combinations would both be called {}", written(codes[i], Element::text));
      }
      return Expr(std::move(codes));
    };
    joined = elementwise(std::array{joined, next}, join_labels, Element::text);
  }
  return joined;
}

template <Value (*given)(const Bound&, const Bound&)>
constexpr Builtin basis(std::string_view signature, std::string_view help, std::string_view example) {
  return {.signature = signature,
          .kind = "Regression",
          .help = help,
          .example = example,
          .call = [](const Bound& call) { return given(call, call); },
          .given_fit = given};
}

constexpr std::array basis_builtins{
    basis<polynomials_given>("poly(x, degree=1, raw=false)", "Orthonormal polynomials, as in R; or the plain powers.",
                             "poly([1, 2, 3, 5], 2)"),
    basis<spline_given>(
        "spline(x, k=10)",
        "The k - 2 bends of a natural cubic spline with k knots, without its straight line. Independent "
        "Normal coefficients penalise its curvature.",
        "spline([1, 2, 3, 5, 8], k=4)"),
    basis<sines_given>("sines(x, k=40)",
                       "A basis for a Gaussian process: k sines, of which the j-th has j half waves in three times the "
                       "range of x.",
                       "sines([1, 2, 5], k=2)"),
    Builtin{"whitening(x, keep=, weights=)", "Regression",
            "The W for which the columns of x @ W are orthogonal, with mean square 1. Those in `keep` come last, and "
            "keep their coefficients.",
            "whitening([[1, 2], [1, 3], [1, 7]])", whitening},
    Builtin{"interaction(a, ...)", "Regression", "The labels of each row, joined by colons.",
            "interaction([\"a\", \"b\"], [1, 2])", interaction},
};

}  // namespace

std::span<const Builtin> basis_functions() { return basis_builtins; }

}  // namespace bmod
