#include "runtime/infer/diagnose/far_draws.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/numeric/special.hpp"
#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/infer/prior_draws.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod {
namespace {

using special::log_sqrt_two_pi;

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
    const double near = std::exp(-z * z / 2 - log_sqrt_two_pi), far = z > 1 ? 0.5 / (z * e_folds) : 0;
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
  return shape.log_determinant() + static_cast<double>(d) * log_sqrt_two_pi - log_mean_exp(logs);
}

class FarSampler {
 public:
  FarSampler(const Part& part, const Unconstrained& space, const Ellipse& shape, std::span<const double> rows,
             std::span<const double> all_rows)
      : rng_(part.key()), log_density_({&space.free, 1}, std::array{space.log_density()}) {
    constexpr std::size_t prior_draws = 64;
    const std::size_t d = shape.dimension();
    const std::vector<double> priors = PriorDraws(part, space).draw(prior_draws, rng_);
    for (std::size_t i = 0; i < d; ++i)
      scatters_.push_back(scatter_of(shape, i, range_of_column(all_rows, d, i), range_of_column(priors, d, i)));
    log_evidence_ = log_evidence_of(shape, rows, log_density_.evaluate(rows, rows.size() / d));
  }

  FarDraws draw(std::size_t count) {
    const std::size_t d = scatters_.size();
    std::vector<double> places(count * d);
    for (std::size_t k = 0; k < places.size(); ++k) places[k] = scatters_[k % d].draw(rng_);
    const std::vector<double> heights = log_density_.evaluate(places, count);
    FarDraws far;
    for (std::size_t k = 0; k < count; ++k) {
      const std::span<const double> place = row_of(places, d, k);
      double log_share = heights[k] - log_evidence_;
      bool is_outside = false;
      for (std::size_t i = 0; i < d; ++i) {
        log_share -= scatters_[i].log_density(place[i]);
        is_outside = is_outside || place[i] < scatters_[i].box.low || place[i] > scatters_[i].box.high;
      }
      if (!(log_share > -70 && log_share < infinity)) continue;
      append_row(far.rows, place);
      far.shares.push_back(std::exp(log_share) / static_cast<double>(count));
      far.is_outside.push_back(is_outside);
    }
    return far;
  }

  // Whether some point adds a trace to a variance from beyond where a light tail has died out.
  bool shows_far_mass(const FarDraws& some) const {
    constexpr double far = 7, trace = 1e-7;
    return std::ranges::any_of(consecutive(some.rows.size()), [&](std::size_t k) {
      const Scatter& scatter = scatters_[k % scatters_.size()];
      const double z = std::abs(some.rows[k] - scatter.centre) / scatter.sd;
      return z > far && some.shares[k / scatters_.size()] * z * z > trace;
    });
  }

 private:
  Rng rng_;
  Program log_density_;
  std::vector<Scatter> scatters_;
  double log_evidence_;
};

}  // namespace

FarDraws draw_far(const Part& part, const Unconstrained& space, const Ellipse& shape, std::span<const double> rows,
                  std::span<const double> all_rows, bool is_thorough) {
  constexpr std::size_t first_look = 256, enough = 4096;
  FarSampler sampler(part, space, shape, rows, all_rows);
  return is_thorough || sampler.shows_far_mass(sampler.draw(first_look)) ? sampler.draw(enough) : FarDraws();
}

}  // namespace bmod
