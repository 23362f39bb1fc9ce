// With the noise held still, the slope of the height averages to that of the marginal density (Fisher's identity), and
// its curvature less the variance of that slope to the marginal's curvature (Louis's). So Newton's method can run on
// draws of the noise. For Normal rows the noise has no say, and the steps are exact.
#include "runtime/infer/sample/latent/marginal_maximum.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/numeric/dense.hpp"
#include "runtime/infer/diagnose/series.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/sample/latent/chains/sweeps.hpp"

namespace bmod {
namespace latent {
namespace {

struct NewtonStep {
  std::vector<double> move;
  std::vector<std::vector<double>> errors;  // independent parts of the move's error
  double gain = 0;                          // that the move should bring
  double chance_gain = 0;                   // that it would seem to bring at the maximum
  bool is_at_peak = true;
};

class MarginalClimb {
 public:
  MarginalClimb(Walkers& walkers, Key seed) : walkers_(walkers), sweeps_(walkers, seed) {}

  // Gives the last step, which has been taken.
  std::optional<NewtonStep> run(const TimeBudget::Timer& timer) {
    constexpr int most_rounds = 40;
    constexpr std::size_t first_draws = 16, last_draws = 256;
    if (!sweeps_.climb(timer)) return std::nullopt;
    point_.assign(d_, 0);
    for (std::size_t lane = 0; lane < lanes; ++lane)
      add_scaled(point_, 1.0 / lanes, row_of(walkers_.scales(), d_, lane));
    const bool is_exact = walkers_.is_collapsed();
    std::size_t draws = is_exact ? 1 : first_draws;
    NewtonStep step;
    for (int round = 0; round < most_rounds && !timer.expired(); ++round) {
      step = measure(draws);
      add_scaled(point_, 1, step.move);
      if (step.gain > 1e-6 + 4 * step.chance_gain) continue;
      if (is_exact || draws == last_draws) return step;
      draws *= 4;
    }
    step.is_at_peak = false;
    return step;
  }

  const std::vector<double>& point() const { return point_; }

 private:
  std::vector<double> in_lanes() const { return tile(Expr(point_), lanes)->values; }

  Cell height_at(std::initializer_list<std::size_t> axes, double sign) {
    std::vector<double> moved = in_lanes();
    for (const std::size_t axis : axes) {
      for (std::size_t i = axis; i < moved.size(); i += d_) moved[i] += sign * spacings_[axis];
    }
    return walkers_.try_scales(moved);
  }

  // Adds a slope for each lane, in units of the spacings, and with `share` of the mean curvature.
  void differentiate(std::vector<std::vector<double>>& slopes, double share, std::vector<double>& curvatures) {
    const Cell here = walkers_.height();
    std::vector<Cell> ups, downs;
    for (std::size_t j = 0; j < d_; ++j) {
      const Cell up = ups.emplace_back(height_at({j}, 1)), down = downs.emplace_back(height_at({j}, -1));
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        slopes[j].push_back((up[lane] - down[lane]) / 2);
        curvatures[j * d_ + j] += share / lanes * (2 * here[lane] - up[lane] - down[lane]);
      }
      for (std::size_t k = 0; k < j && share > 0; ++k) {
        const Cell both = height_at({j, k}, 1);
        for (std::size_t lane = 0; lane < lanes; ++lane)
          curvatures[j * d_ + k] += share / lanes * (up[lane] + ups[k][lane] - both[lane] - here[lane]);
        curvatures[k * d_ + j] = curvatures[j * d_ + k];
      }
    }
  }

  NewtonStep measure(std::size_t draws) {
    constexpr std::size_t with_curvature = 8;
    walkers_.accept(where_finite(walkers_.try_scales(in_lanes())));
    if (!walkers_.is_collapsed()) sweeps_.retune_effects();
    std::vector<std::vector<double>> slopes(d_);
    std::vector<double> curvatures(d_ * d_), means;
    for (std::size_t draw = 0, every = std::max<std::size_t>(draws / with_curvature, 1); draw < draws; ++draw) {
      if (!walkers_.is_collapsed()) sweeps_.stir();
      differentiate(slopes, draw % every == 0 ? static_cast<double>(every) / static_cast<double>(draws) : 0,
                    curvatures);
    }
    const std::vector<double> held = curvatures;
    for (std::vector<double>& column : slopes) {
      means.push_back(sample_mean({column}).value);
      for (double& slope : column) slope -= means.back();
    }
    for (std::size_t i = 0; i < d_ * d_; ++i)
      curvatures[i] -= dot(slopes[i / d_], slopes[i % d_]) / static_cast<double>(draws * lanes);
    NewtonStep step = solve(means, slopes, curvatures, held);
    constexpr double share_of_sd = 0.003, least_spacing = 1e-7;
    for (std::size_t j = 0; j < d_; ++j) {
      const double sd = spacings_[j] / std::sqrt(std::abs(held[j * d_ + j]));
      spacings_[j] = std::clamp(share_of_sd * sd, least_spacing, std::max(0.05, 1e-3 * std::abs(point_[j])));
    }
    return step;
  }

  // Along each axis of the curvature in turn. One that chance has made too slight is raised, and then is no peak.
  NewtonStep solve(std::span<const double> means, const std::vector<std::vector<double>>& slopes,
                   std::span<const double> curvatures, std::span<const double> held) const {
    constexpr double least_share = 0.03, farthest = 1.5;
    const dense::Spectrum spectrum = dense::spectrum(curvatures, d_);
    NewtonStep step{std::vector<double>(d_)};
    for (std::size_t k = 0; k < d_; ++k) {
      std::vector<double> axis(d_), along(slopes[0].size());
      double slope = 0, firmest = 0, reach = infinity;
      for (std::size_t j = 0; j < d_; ++j) axis[j] = spectrum.vectors[j * d_ + k];
      for (std::size_t j = 0; j < d_; ++j) {
        slope += axis[j] * means[j];
        firmest += axis[j] * dot(axis, row_of(held, d_, j));
        add_scaled(along, axis[j], slopes[j]);
      }
      for (std::size_t j = 0; j < d_; ++j) {
        axis[j] *= spacings_[j];
        reach = std::min(reach, std::max(farthest, 0.1 * std::abs(point_[j])) / std::abs(axis[j]));
      }
      const double error = sample_mean({along, {}, along.size() > lanes ? lanes : 0}).error;
      const double curvature = std::max({std::abs(spectrum.values[k]), least_share * std::abs(firmest), 1e-300});
      const double length = std::clamp(slope / curvature, -reach, reach);
      step.is_at_peak = step.is_at_peak && spectrum.values[k] > 0 && std::isfinite(slope);
      step.gain += slope * length / 2;
      step.chance_gain += error * std::min(error / curvature, reach) / 2;
      add_scaled(step.move, length, axis);
      // An exact step is far longer than what it leaves, unless it runs towards a bound.
      const double left = walkers_.is_collapsed() ? std::abs(length) : std::hypot(error / curvature, length / 4);
      add_scaled(step.errors.emplace_back(d_), std::min(left, 4 * reach), axis);
    }
    return step;
  }

  Walkers& walkers_;
  Sweeps sweeps_;
  std::size_t d_ = walkers_.dimension();
  std::vector<double> point_, spacings_ = std::vector<double>(d_, 1e-3);
};

// For the likelihood, the other unknowns keep only their ranges.
Part objective_of(Part part, const UnknownSet& integrated, Maximise what) {
  if (what == Maximise::posterior) return part;
  for (Unknown& unknown : part.unknowns) {
    if (!integrated.contains(unknown.node)) unknown = with_flat_prior(unknown, [](const Expr&) { return true; });
  }
  std::erase_if(part.terms, [&](const Term& term) {
    return term.kind == Term::Kind::prior_factor && !depends_on(term.value, integrated);
  });
  return part;
}

Maximum values_near(const Structure& structure, const std::vector<double>& point, const NewtonStep& last) {
  Points points{{structure.scales}, 1 + 2 * last.errors.size(), point};
  for (const std::vector<double>& error : last.errors) {
    for (const double sign : {-1.0, 1.0}) {
      append_row(points.values, point);
      add_scaled(std::span(points.values).last(point.size()), sign, error);
    }
  }
  Maximum found;
  for (const Unknown& scale : structure.scale_priors.unknowns) {
    const std::size_t size = scale.node.size();
    const std::vector<double> rows = values_at(structure.in_effects(scale.node), points);
    std::vector<double> errors(size);
    for (std::size_t i = size; i < rows.size(); i += i % size + 1 == size ? size + 1 : 1)
      errors[i % size] = std::hypot(errors[i % size], (rows[i + size] - rows[i]) / 2);
    found.values.emplace_back(std::vector<double>(rows.begin(), rows.begin() + size), std::move(errors));
  }
  return found;
}

}  // namespace
}  // namespace latent

std::optional<Maximum> maximise_over_scales(const Part& part, const UnknownSet& integrated, Maximise what,
                                            const Settings& settings, std::size_t& gradient_count) {
  using namespace latent;
  constexpr std::size_t most_scales = 24;
  constexpr double one_block = 1e9;  // as the work of a pass, it affords any factor that memory holds
  Claim<Structure> found = find_structure(objective_of(part, integrated, what), {1, 1, most_scales}, &integrated);
  std::vector<Expr> kept = part.nodes();
  std::erase_if(kept, [&](const Expr& node) { return integrated.contains(node); });
  auto* const structure = std::get_if<Structure>(&found);
  if (structure == nullptr || structure->scales.size() == 0 ||
      !std::ranges::equal(structure->scale_priors.nodes(), kept, {}, &Expr::key, &Expr::key))
    return std::nullopt;
  structure->log_density = structure->log_density - structure->log_jacobian_of_scales;
  std::optional<Precision> precision = Precision::of(*structure);
  std::vector<Block> blocks = precision ? plan_blocks(*precision, structure->groups, one_block) : std::vector<Block>();
  if (blocks.size() != 1) return std::nullopt;

  Walkers walkers(*structure, std::move(*precision), std::move(blocks), density_program(*structure, settings.threads),
                  settings.threads, gradient_count);
  MarginalClimb climb(walkers, combine(part.key(), settings.seed));
  TimeBudget budget;
  const std::optional<NewtonStep> last = climb.run(budget.start());
  if (!last || last->move.empty()) return std::nullopt;
  Maximum maximum = values_near(*structure, climb.point(), *last);
  if (!last->is_at_peak) {
    maximum.doubt = {fmt::format("the maximum over {} may not be attained or unique: the search found no clear peak",
                                 structure->scale_priors.names()),
                     "a scale may be at 0, or an unknown may have no bearing on the data; E(e) needs no maximum"};
  }
  return maximum;
}

}  // namespace bmod
