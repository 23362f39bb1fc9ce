#include "runtime/infer/optimise/far_mean.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/graph/math.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/optimise/modes.hpp"
#include "runtime/infer/prior_draws.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_with_rings = 6, most_with_thresholds = 24;  // the rings grow as the square

// Along each axis, and each diagonal of two.
std::vector<double> rings_round(const Ellipse& shape) {
  const std::size_t d = shape.dimension();
  std::vector<double> places, place(d);
  for (const double sds : {6, 9, 13, 20, 40}) {
    for (std::size_t first = 0; first < 2 * d; ++first) {
      for (std::size_t second = first; second < 2 * d; ++second) {
        if (second != first && second / 2 == first / 2) continue;
        std::vector<double> direction(d);
        for (const std::size_t k : {first, second}) direction[k / 2] = k % 2 == 0 ? sds : -sds;
        shape.place(direction, place);
        append_row(places, place);
      }
    }
  }
  return places;
}

// Many rows leave no mass far from their peaks.
bool has_few_rows(const Part& part) {
  constexpr std::size_t few = 100;
  return std::ranges::all_of(topological(part.expressions()), [](const Expr& node) { return node.size() <= few; });
}

}  // namespace

bool Outposts::suit(const Part& part, bool has_thresholds) {
  const std::size_t most_dimensions = has_thresholds ? most_with_thresholds : most_with_rings;
  const auto is_smooth = [](const Unknown& u) { return u.prior.has_density() && u.prior.support().is_continuous(); };
  return part.size() <= most_dimensions && std::ranges::all_of(part.unknowns, is_smooth);
}

Outposts::Outposts(const Part& part, const Points& draws, bool has_thresholds) : space_(part) {
  const std::size_t d = space_.free.size();
  if (d == 0) return;
  const std::vector<double> rows = free_rows(part, draws);
  const std::optional<Ellipse> shape = Ellipse::fit(rows, d, draws.weights);
  if (!shape) return;
  if (has_few_rows(part))
    far_ = draw_far(part, space_, *shape, free_rows(part, evenly_spread(draws, 8 * lanes)), rows, has_thresholds);
  if (part.size() > most_with_rings) return;
  std::vector<double> places = rings_round(*shape);
  // Where a mixture can write the data off, the priors keep a little of their mass, however far away.
  const std::vector<Expr> nodes = topological(std::array{space_.log_likelihood});
  if (std::ranges::any_of(nodes, [](const Expr& node) { return node->op == Op::logaddexp; })) {
    Rng rng(part.key());
    append_row(places, PriorDraws(part, space_).draw(2 * lanes, rng));
  }
  const std::size_t count = places.size() / d;
  // Among several modes the centre may lie in a valley.
  for (std::size_t k = 0; k < 2 * lanes; ++k) append_row(places, row_of(rows, d, k * draws.count / (2 * lanes)));
  append_row(places, shape->centre);
  const std::vector<double> heights = values_at(space_.log_density(), {{space_.free}, places.size() / d, places});
  log_peak_ = std::reduce(heights.begin() + static_cast<std::ptrdiff_t>(count), heights.end(), -infinity,
                          [](double a, double b) { return std::fmax(a, b); });
  log_width_ = shape->log_determinant();
  for (std::size_t k = 0; k < count && std::isfinite(log_peak_ + log_width_); ++k) {
    if (!(heights[k] > -infinity)) continue;
    append_row(places_, row_of(places, d, k));
    log_densities_.push_back(heights[k] - log_peak_);
  }
}

std::vector<double> Outposts::means_beyond(const Points& draws, const Expr& sizes) const {
  std::vector<double> means = means_on_humps(draws, sizes);
  if (far_.shares.empty()) return means;
  const std::vector<double> there = values_at(space_.in_free(sizes), {{space_.free}, far_.shares.size(), far_.rows});
  for_each_column(sizes, draws, [&](std::size_t i, std::span<double> drawn) {
    const double unmet = 2 * std::ranges::max(drawn);
    double total = 0;
    for (std::size_t k = 0; k < far_.shares.size(); ++k) {
      const double size = there[k * means.size() + i];
      if (size < infinity && (far_.is_outside[k] || size > unmet)) total += far_.shares[k] * size;
    }
    means[i] = std::max(means[i], total);
  });
  return means;
}

std::vector<double> Outposts::means_on_humps(const Points& draws, const Expr& sizes) const {
  constexpr double deepest = -30, least_excess = 4;
  std::vector<double> means(sizes.size());
  if (places_.empty()) return means;
  const std::size_t d = space_.free.size();
  const Expr free_sizes = space_.in_free(sizes), total = sum(free_sizes);
  const std::vector<double> totals = values_at(total, {{space_.free}, log_densities_.size(), places_});
  const auto height = [&](std::uint32_t k) { return log_densities_[k] + std::log(totals[k]); };
  Index best = consecutive(totals.size());
  std::erase_if(best, [&](std::uint32_t k) { return !(height(k) > deepest && height(k) < infinity); });
  const double largest = best.empty() ? 0 : std::ranges::max(values_at(sum(sizes), draws));
  std::erase_if(best, [&](std::uint32_t k) { return totals[k] < least_excess * largest; });
  if (best.empty() || largest == 0) return means;
  std::ranges::stable_sort(best, std::greater(), height);
  std::vector<double> starts;
  for (const std::uint32_t k : std::span(best).first(std::min(best.size(), 2 * lanes)))
    append_row(starts, row_of(places_, d, k));

  // What has no width of its own, as a kink or a slope, is taken to be as wide as the draws.
  const auto add = [&](std::span<const double> place, double log_mass) {
    const std::vector<double> there = values_at(free_sizes, {{space_.free}, 1, {place.begin(), place.end()}});
    const double size = std::reduce(there.begin(), there.end());
    if (size > largest) add_scaled(means, std::exp(log_mass) / size, there);
  };
  add(row_of(places_, d, best[0]), height(best[0]));
  std::size_t gradients = 0;
  const Surface tilted = surface_of(space_.free, space_.log_density() + log(total), gradients, 1);
  for (const Mode& hump : find_modes(tilted, starts, {.evaluations = 150, .seconds = 0.2}))
    add(hump.point, hump.log_density - log_peak_ + (hump.factor.empty() ? 0 : hump.log_determinant - log_width_));
  return means;
}

}  // namespace bmod
