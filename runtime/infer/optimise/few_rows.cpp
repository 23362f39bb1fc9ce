#include "runtime/infer/optimise/few_rows.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/forward.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_rows = 64, most_coefficients = 6, most_arrays = 4, trials = 8 * lanes;

std::vector<Expr> dispensable_residuals(const Part& part) {
  std::vector<Expr> found;
  for (const Term& term : part.terms) {
    if (term.kind != Term::Kind::observation || !term.value.known()) continue;
    const bool is_mixture = term.dist.is(FamilyId::mixture);
    for (const Dist& dist : is_mixture ? std::span(term.dist.parts) : std::span(&term.dist, 1)) {
      const Traits traits = dist.traits();
      if (traits.location.empty() || !(is_mixture || traits.has_power_tail) || found.size() == most_arrays) continue;
      const Expr location = dist.location();
      if (location.known() || location.size() < 3 || location.size() != term.value.size()) continue;
      Index some(std::min(location.size(), most_rows));
      for (std::size_t k = 0; k < some.size(); ++k) some[k] = (2 * k + 1) * location.size() / (2 * some.size());
      found.push_back(narrow((traits.on_log_scale ? log(term.value) : term.value) - location, some));
    }
  }
  return found;
}

// Residuals as they change near a summit, in steps of its scales.
class LinearResiduals {
 public:
  LinearResiduals(const Expr& free, const Expr& residuals, const Summit& summit, Index used)
      : summit_(summit), used_(std::move(used)), count_(residuals.size()) {
    Points points{{free}, used_.size() + 1};
    for (std::size_t k = 0; k < points.count; ++k) append_row(points.values, summit.point);
    for (std::size_t k = 0; k < used_.size(); ++k) points.values[(k + 1) * free.size() + used_[k]] += step(k);
    values_ = values_at(residuals, points);
  }

  Index worst_first() const {
    Index rows = consecutive(count_);
    std::ranges::stable_sort(rows, std::greater(), [&](std::size_t i) { return std::fmax(std::abs(values_[i]), 0); });
    return rows;
  }

  // Nothing if these rows do not settle the coefficients.
  std::vector<double> point_through(const Index& rows) const {
    const std::size_t p = used_.size();
    std::vector<double> slopes(p), squares(p * p), pull(p);
    for (const std::uint32_t i : rows) {
      for (std::size_t k = 0; k < p; ++k) slopes[k] = values_[(k + 1) * count_ + i] - values_[i];
      for (std::size_t k = 0; k < p; ++k) add_scaled({&squares[k * p], p}, slopes[k], slopes);
      add_scaled(pull, -values_[i], slopes);
    }
    const Expr factor(cholesky_factor(std::move(squares), p));
    if (factor.size() == 0) return {};
    const Expr steps = trisolve(factor, trisolve(factor, Expr(std::move(pull)), p), p, true);
    std::vector<double> point = summit_.point;
    for (std::size_t k = 0; k < p; ++k) point[used_[k]] += steps.value(k) * step(k);
    return point;
  }

 private:
  double step(std::size_t k) const { return summit_.scales[used_[k]]; }

  const Summit& summit_;
  Index used_;
  std::size_t count_;
  std::vector<double> values_;  // at the summit, and then one step along each coordinate
};

}  // namespace

std::vector<double> fits_to_few_rows(const Landscape& landscape, const Summit& summit) {
  const Expr& free = landscape.space.free;
  std::vector<double> points, best;
  for (const Expr& declared : dispensable_residuals(landscape.part)) {
    const Expr residuals = landscape.space.in_free(declared);
    const Index used = elements_used({&residuals, 1}, free);
    if (used.size() < 2 || used.size() > std::min(most_coefficients, residuals.size() - 1)) continue;
    const LinearResiduals linear(free, residuals, summit, used);
    Rng rng(declared.key());
    for (std::size_t trial = 0; trial < trials; ++trial) {
      // The other rows are in turn from the worse half, and from all.
      Index rows = linear.worst_first();
      const std::size_t pool = trial % 2 == 0 ? std::max(rows.size() / 2, used.size()) : rows.size();
      for (std::size_t k = 0; k < used.size(); ++k)
        std::swap(rows[k], rows[k + rng.below(k == 0 ? rows.size() / 4 + 1 : pool - k)]);
      rows.resize(used.size());
      append_row(points, linear.point_through(rows));
    }
  }
  if (points.empty()) return {};
  const std::vector<double> heights = landscape.surface.heights(points);
  Index order = consecutive(heights.size());
  std::erase_if(order, [&](std::size_t k) { return !std::isfinite(heights[k]); });
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t k) { return heights[k]; });
  order.erase(
      std::ranges::unique(order, [&](std::size_t a, std::size_t b) { return heights[a] - heights[b] < 1e-6; }).begin(),
      order.end());
  for (const std::uint32_t k : std::span(order).first(std::min(order.size(), lanes)))
    append_row(best, row_of(points, free.size(), k));
  return best;
}

}  // namespace bmod
