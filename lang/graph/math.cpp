#include "lang/graph/math.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "lang/base/limits.hpp"

namespace bmod {

Expr operator-(const Expr& x) { return map(Op::negate, {x}); }
Expr operator+(const Expr& a, const Expr& b) { return map(Op::add, {a, b}); }
Expr operator-(const Expr& a, const Expr& b) { return map(Op::subtract, {a, b}); }
Expr operator*(const Expr& a, const Expr& b) { return map(Op::multiply, {a, b}); }
Expr operator/(const Expr& a, const Expr& b) { return map(Op::divide, {a, b}); }

Expr abs(const Expr& x) { return map(Op::abs, {x}); }
Expr sign(const Expr& x) { return map(Op::sign, {x}); }
Expr square(const Expr& x) { return map(Op::square, {x}); }
Expr sqrt(const Expr& x) { return map(Op::sqrt, {x}); }
Expr exp(const Expr& x) { return map(Op::exp, {x}); }
Expr expm1(const Expr& x) { return map(Op::expm1, {x}); }
Expr log(const Expr& x) { return map(Op::log, {x}); }
Expr log1p(const Expr& x) { return map(Op::log1p, {x}); }
Expr sin(const Expr& x) { return map(Op::sin, {x}); }
Expr cos(const Expr& x) { return map(Op::cos, {x}); }
Expr tan(const Expr& x) { return map(Op::tan, {x}); }
Expr atan(const Expr& x) { return map(Op::atan, {x}); }
Expr tanh(const Expr& x) { return map(Op::tanh, {x}); }
Expr floor(const Expr& x) { return map(Op::floor, {x}); }
Expr ceil(const Expr& x) { return map(Op::ceil, {x}); }
Expr softplus(const Expr& x) { return map(Op::softplus, {x}); }
Expr inv_logit(const Expr& x) { return map(Op::inv_logit, {x}); }
Expr log1mexp(const Expr& x) { return map(Op::log1mexp, {x}); }
Expr pow(const Expr& a, const Expr& b) { return map(Op::power, {a, b}); }
Expr min(const Expr& a, const Expr& b) { return map(Op::min, {a, b}); }
Expr max(const Expr& a, const Expr& b) { return map(Op::max, {a, b}); }
Expr logaddexp(const Expr& a, const Expr& b) { return map(Op::logaddexp, {a, b}); }
Expr times_or_zero(const Expr& a, const Expr& b) { return map(Op::times_or_zero, {a, b}); }
Expr xlogy(const Expr& x, const Expr& y) { return times_or_zero(x, log(y)); }

Expr less(const Expr& a, const Expr& b) { return map(Op::less, {a, b}); }
Expr less_equal(const Expr& a, const Expr& b) { return map(Op::less_equal, {a, b}); }
Expr equal(const Expr& a, const Expr& b) { return map(Op::equal, {a, b}); }
Expr not_equal(const Expr& a, const Expr& b) { return map(Op::not_equal, {a, b}); }
Expr both(const Expr& a, const Expr& b) { return map(Op::logical_and, {a, b}); }
Expr either(const Expr& a, const Expr& b) { return map(Op::logical_or, {a, b}); }
Expr negation(const Expr& x) { return map(Op::logical_not, {x}); }

Expr select(const Expr& condition, const Expr& then, const Expr& otherwise) {
  return map(Op::select, {condition, then, otherwise});
}

Expr surely_ordered(const Expr& a, const Expr& b) {
  const bool settled = !(a.known() && b.known()) && a.range().high <= b.range().low;
  return settled ? Expr(1.0) : less_equal(a, b);
}

Expr sum(const Expr& x, std::size_t runs) { return reduce(Op::add, x, runs); }
Expr logsumexp(const Expr& x, std::size_t runs) { return reduce(Op::logaddexp, x, runs); }

Expr broadcast(const Expr& x, std::size_t size) {
  if (x.size() == size) return x;
  if (x.size() != 1) throw std::logic_error("only a single number stretches");
  limits::check_array_size(static_cast<double>(size));
  return gather(x, Index(size));
}

Expr element(const Expr& x, std::size_t i) { return x.size() == 1 ? x : slice(x, i, 1); }

Expr slice(const Expr& x, std::size_t first, std::size_t count) { return gather(x, consecutive(count, first)); }

Expr repeat_each(const Expr& x, std::size_t times) {
  limits::check_array_size(static_cast<double>(x.size()) * static_cast<double>(times));
  Index index(x.size() * times);
  for (std::size_t i = 0; i < x.size(); ++i) std::fill_n(index.data() + i * times, times, i);
  return gather(x, std::move(index));
}

Expr tile(const Expr& x, std::size_t times) {
  limits::check_array_size(static_cast<double>(x.size()) * static_cast<double>(times));
  Index index(x.size() * times);
  for (std::size_t k = 0; k < times; ++k) std::iota(index.data() + k * x.size(), index.data() + (k + 1) * x.size(), 0);
  return gather(x, std::move(index));
}

Expr take_rows(const Expr& x, std::span<const std::uint32_t> rows, std::size_t width) {
  limits::check_array_size(static_cast<double>(rows.size()) * static_cast<double>(width));
  Index index;
  index.reserve(rows.size() * width);
  for (const std::size_t row : rows) {
    for (std::size_t j = 0; j < width; ++j) index.push_back(row * width + j);
  }
  return gather(x, std::move(index));
}

Expr transpose(const Expr& x, std::size_t rows, std::size_t columns, std::size_t width) {
  Index index(rows * columns * width);
  for (std::size_t column = 0, next = 0; column < columns; ++column) {
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t k = 0; k < width; ++k) index[next++] = (row * columns + column) * width + k;
    }
  }
  return gather(x, std::move(index));
}

namespace {

Index diagonal_positions(std::size_t n) {
  Index index(n);
  for (std::size_t i = 0; i < n; ++i) index[i] = i * (n + 1);
  return index;
}

}  // namespace

Expr diagonal(const Expr& matrix, std::size_t n) { return gather(matrix, diagonal_positions(n)); }

Expr diagonal_matrix(const Expr& entries) {
  return scatter_add(entries, diagonal_positions(entries.size()), entries.size() * entries.size());
}

std::pair<Index, Index> terms_of_product(const Dimensions& d) {
  Index lefts, rights;
  for (std::size_t cell = 0; cell < d.rows * d.columns; ++cell) {
    for (std::size_t k = 0; k < d.inner; ++k) {
      lefts.push_back(d.left_at(cell / d.columns, k));
      rights.push_back(d.right_at(k, cell % d.columns));
    }
  }
  return {std::move(lefts), std::move(rights)};
}

bool has_repeats(Index index) {
  std::ranges::sort(index);
  return std::ranges::adjacent_find(index) != index.end();
}

Index consecutive(std::size_t count, std::size_t first) {
  Index index(count);
  std::iota(index.begin(), index.end(), static_cast<std::uint32_t>(first));
  return index;
}

}  // namespace bmod
