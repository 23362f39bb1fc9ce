#include "runtime/infer/diagnose/far_draws.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/prior_draws.hpp"

namespace bmod {
namespace {

const double log_root_two_pi = std::log(2 * std::numbers::pi) / 2;

// A share of a coordinate's values are spread evenly over the log of the distance. The others lie among the draws.
struct Scatter {
  double centre, sd, e_folds, far_share;
  Range box;

  double draw(Rng& rng) const {
    if (rng.uniform() > far_share) return centre + sd * rng.normal();
    return centre + (rng.uniform() < 0.5 ? -sd : sd) * std::exp(e_folds * rng.uniform());
  }

  double log_density(double x) const {
    const double z = std::abs(x - centre) / sd;
    const double near = std::exp(-z * z / 2 - log_root_two_pi), far = z > 1 ? 0.5 / (z * e_folds) : 0;
    return std::log(std::lerp(near, far, far_share) / sd);
  }
};

Range range_of_column(std::span<const double> rows, std::size_t width, std::size_t column) {
  Range range{infinity, -infinity};
  for (std::size_t k = column; k < rows.size(); k += width) {
    if (std::isfinite(rows[k])) range = {std::min(range.low, rows[k]), std::max(range.high, rows[k])};
  }
  return range;
}

// It reaches as far as the priors do.
Scatter scatter_of(const Ellipse& shape, std::size_t i, Range drawn, Range prior) {
  constexpr double least_e_folds = 2, most_e_folds = 25;
  const std::span<const double> row = row_of(shape.factor, shape.dimension(), i);
  const double centre = shape.centre[i], sd = 1.5 * std::sqrt(dot(row, row)), margin = (drawn.high - drawn.low) / 4;
  const double reach = 2 * std::max({prior.high - centre, centre - prior.low, sd});
  return {centre,
          sd,
          std::clamp(std::log(reach / sd), least_e_folds, most_e_folds),
          std::min(0.5, 3 / static_cast<double>(shape.dimension())),
          {drawn.low - margin, drawn.high + margin}};
}

// Gelfand and Dey's estimate, without its largest terms, which a thin tail can make huge.
double log_evidence_of(const Ellipse& shape, std::span<const double> rows, std::span<const double> heights) {
  const std::size_t d = shape.dimension();
  std::vector<double> logs;
  for (std::size_t k = 0; k < heights.size(); ++k) {
    if (std::isfinite(heights[k])) logs.push_back(-shape.squared_distance(row_of(rows, d, k)) / 2 - heights[k]);
  }
  std::ranges::sort(logs);
  logs.resize(logs.size() - logs.size() / 32);
  return shape.log_determinant() + static_cast<double>(d) * log_root_two_pi - log_mean_exp(logs);
}

}  // namespace

FarDraws draw_far(const Part& part, const Unconstrained& space, const Ellipse& shape, std::span<const double> rows,
                  std::span<const double> all_rows) {
  constexpr std::size_t prior_draws = 64, tries = 4096;
  const std::size_t d = shape.dimension();
  Rng rng(part.key());
  const std::vector<double> priors = PriorDraws(part, space).draw(prior_draws, rng);
  std::vector<Scatter> scatters;
  for (std::size_t i = 0; i < d; ++i)
    scatters.push_back(scatter_of(shape, i, range_of_column(all_rows, d, i), range_of_column(priors, d, i)));

  std::vector<double> places, log_drawn, place(d);
  std::vector<bool> is_outside;
  for (std::size_t k = 0; k < tries; ++k) {
    bool is_far = false;
    for (std::size_t i = 0; i < d; ++i) {
      place[i] = scatters[i].draw(rng);
      is_far = is_far || place[i] < scatters[i].box.low || place[i] > scatters[i].box.high;
    }
    is_outside.push_back(is_far);
    append_row(places, place);
    log_drawn.push_back(0);
    for (std::size_t i = 0; i < d; ++i) log_drawn.back() += scatters[i].log_density(place[i]);
  }
  append_row(places, rows);
  const std::vector<double> heights = values_at(space.log_density(), {{space.free}, places.size() / d, places});
  const double log_evidence = log_evidence_of(shape, rows, std::span(heights).subspan(log_drawn.size()));
  FarDraws far;
  for (std::size_t k = 0; k < log_drawn.size(); ++k) {
    const double share = std::exp(heights[k] - log_drawn[k] - log_evidence) / tries;
    if (!(share > 1e-30 && share < infinity)) continue;
    append_row(far.rows, row_of(places, d, k));
    far.shares.push_back(share);
    far.is_outside.push_back(is_outside[k]);
  }
  return far;
}

}  // namespace bmod
