#include "runtime/infer/sample/smc/relabelling.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/numeric/special.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/unconstrained.hpp"
#include "stdlib/distributions/numerics/draws.hpp"
#include "stdlib/distributions/rows.hpp"

namespace bmod {
namespace {

std::size_t rows_in(const Unknown& unknown) {
  return unknown.shape.size() > 1 && size_of(unknown.shape) == unknown.node.size() ? unknown.shape[0].length()
                                                                                   : unknown.node.size();
}

}  // namespace

std::optional<Relabelling> Relabelling::of(const Part& part, Rng& rng) {
  constexpr std::size_t most_components = 4, count = 4 * lanes;
  const auto is_candidate = [](const Unknown& u) {
    return rows_in(u) > 1 && rows_in(u) <= most_components && u.prior.support().kind == Support::Kind::real;
  };
  const auto first = std::ranges::find_if(part.unknowns, is_candidate);
  if (first == part.unknowns.end()) return std::nullopt;
  Relabelling found;
  found.components_ = rows_in(*first);
  found.ordered_ = *first;
  for (std::size_t column = 0; const Unknown& unknown : part.unknowns) {
    if (&unknown == &*first) found.ordered_column_ = column;
    if (rows_in(unknown) == found.components_)
      found.arrays_.push_back({column, unknown.node.size() / found.components_});
    column += unknown.node.size();
  }

  // Swaps of neighbours make up every order. Points lie at all scales, so that a bound or a threshold would show.
  const Unconstrained space(part);
  std::vector<double> rows(count * space.free.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] = rng.normal() * std::exp2(static_cast<double>(i / space.free.size() % 8) - 2);
  const Points points = constrained_points(part, space, rows);
  const Expr log_density = part.log_prior() + part.log_likelihood();
  const std::vector<double> heights = values_at(log_density, points);
  if (std::ranges::count_if(heights, [](double height) { return std::isfinite(height); }) < std::ssize(heights) / 4)
    return std::nullopt;
  const auto are_level = [](double a, double b) {
    return std::isfinite(a) ? std::abs(a - b) < 1e-12 * (100 + std::abs(a)) : !std::isfinite(b);
  };
  for (std::size_t k = 1; k < found.components_; ++k) {
    Index order = consecutive(found.components_);
    std::swap(order[k - 1], order[k]);
    Points swapped = points;
    for (std::size_t row = 0; row < count; ++row)
      found.reorder(std::span(swapped.values).subspan(row * points.width()), order);
    if (!std::ranges::equal(heights, values_at(log_density, swapped), are_level)) return std::nullopt;
  }
  return found;
}

Part Relabelling::in_one_order(Part part) const {
  const Expr x = column(ordered_.node, ordered_.node.size() / components_, 0);
  const Expr rises = less(slice(x, 0, components_ - 1), slice(x, 1, components_ - 1));
  part.terms.push_back(term_about(ordered_, Term::Kind::factor, select(reduce(Op::min, rises), 0.0, -infinity)));
  return part;
}

void Relabelling::put_in_order(Points& points) const {
  const std::size_t width = points.width(), stride = ordered_.node.size() / components_;
  for (std::size_t first = 0; first < points.values.size(); first += width) {
    Index order = consecutive(components_);
    std::ranges::sort(order, {}, [&](std::size_t k) { return points.values[first + ordered_column_ + k * stride]; });
    reorder(std::span(points.values).subspan(first), order);
  }
}

void Relabelling::shuffle(Points& points, Rng& rng) const {
  Index order = consecutive(components_);
  for (std::size_t row = 0; row < points.count; ++row) {
    bmod::shuffle(rng, order);
    reorder(std::span(points.values).subspan(row * points.width()), order);
  }
}

double Relabelling::log_copies() const { return special::lgamma(static_cast<double>(components_) + 1); }

void Relabelling::reorder(std::span<double> row, const Index& order) const {
  for (const auto& [first, width] : arrays_) {
    const std::vector<double> before(&row[first], &row[first] + components_ * width);
    for (std::size_t k = 0; k < components_; ++k)
      std::copy_n(&before[order[k] * width], width, &row[first + k * width]);
  }
}

}  // namespace bmod
