#include "lang/graph/triangles.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/walk.hpp"

namespace bmod {
namespace {

// The graph does not say which unknowns are covariances, so any that could be one is given a value that is. This is the
// side of its matrices: 1 if it holds none, and 0 if it might hold several sizes.
std::size_t possible_side(std::size_t size, std::size_t n) {
  const auto root = static_cast<std::size_t>(std::lround(std::sqrt(size)));
  if (size % (n * n) == 0) return n;
  if (root * root == size) return root;
  for (std::size_t side = 2; side <= root; ++side) {
    if (size % (side * side) == 0) return 0;
  }
  return 1;
}

Expr arbitrary_value(const Expr& unknown, std::size_t n) {
  const Range range = unknown.range();
  const std::size_t side = possible_side(unknown.size(), n);
  const double width = std::min(range.high - range.low, 1.0);
  const double low = std::clamp(0.0, range.low, range.high - width);
  std::vector<double> values(unknown.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    const std::size_t i = side > 0 ? k / side % side : 0, j = side > 0 ? k % side : 0;
    const Key place = side > 0 ? combine(combine(k / (side * side), std::min(i, j)), std::max(i, j)) : 0;
    const double noise = static_cast<double>(combine(unknown.key(), place) % 1009) / 1009;
    const double share = (0.5 + 0.45 * noise) / (i == j ? 1 : 2 * static_cast<double>(side));
    values[k] = range.whole ? std::ceil(low + width * share) : low + width * share;
  }
  return Expr(std::move(values));
}

// Nothing at the end of a long chain, where a check of every link would take quadratic time.
Expr at_arbitrary_point(const Expr& matrices, std::size_t n) {
  constexpr std::size_t most_steps = 300;
  std::size_t opened = 0;
  const std::size_t most = most_steps + 20 * matrices.size();
  const std::vector<Expr> nodes = topological({&matrices, 1}, [&](const Expr&) { return ++opened <= most; });
  if (opened > most || n < 2) return {};
  Substitution point;
  for (const Expr& node : nodes) {
    if (node->kind == Kind::unknown) point.set(node, arbitrary_value(node, n));
  }
  return point(matrices);
}

std::optional<std::size_t> first_unlike(const Expr& matrices, std::size_t n, double mirror_weight) {
  const Expr found = at_arbitrary_point(matrices, n);
  for (std::size_t k = 0; found && k < found.size(); ++k) {
    const std::size_t i = k / n % n, j = k % n, corner = k - k % (n * n);
    const auto at = [&](std::size_t row, std::size_t column) { return found.value(corner + row * n + column); };
    const double allowed = 1e-5 * std::sqrt(std::abs(at(i, i) * at(j, j)));
    if (j > i && std::abs(at(i, j) - mirror_weight * at(j, i)) > allowed) return k;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::size_t> asymmetric_cell(const Expr& matrices, std::size_t n) { return first_unlike(matrices, n, 1); }

std::optional<std::size_t> cell_above_diagonal(const Expr& matrices, std::size_t n) {
  return first_unlike(matrices, n, 0);
}

}  // namespace bmod
