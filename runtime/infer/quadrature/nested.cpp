#include "runtime/infer/quadrature/nested.hpp"

#include <algorithm>

#include "lang/base/run.hpp"
#include "lang/graph/math.hpp"

namespace bmod::quadrature {
namespace {

constexpr Effort single_effort{.scan_points = 160,
                               .most_scan_points = 50'000,
                               .most_peaks = 64,
                               .most_breaks = 2000,
                               .most_panels = 800,
                               .tolerance = 1e-10,
                               .most_twinned = 4};
constexpr Effort outer_effort{.scan_points = 40,
                              .most_scan_points = 200,
                              .most_peaks = most_nested_peaks,
                              .most_breaks = 48,
                              .most_panels = 160,
                              .tolerance = 1e-8};
constexpr Effort inner_effort{.scan_points = 32,
                              .most_scan_points = 200,
                              .most_peaks = most_nested_peaks,
                              .most_breaks = 48,
                              .most_panels = 40,
                              .tolerance = 2e-9};
constexpr std::size_t most_kept_lines = 8000;
constexpr std::uint64_t work_of_a_line = 30'000;  // beside the kernel's
constexpr std::size_t most_ridges = 16;           // each takes a search along every line

// Evaluates along one axis, with the other coordinate held.
template <typename Evaluate>
Along along(std::size_t axis, double other, Evaluate evaluate) {
  return [=](std::span<const double> places) {
    std::vector<Point> points(places.size(), {other, other});
    for (std::size_t i = 0; i < places.size(); ++i) points[i][axis] = places[i];
    return evaluate(points);
  };
}

Along density_along(Space& space, std::size_t axis, double other = 0) {
  return along(axis, other, [&space](std::span<const Point> points) { return space.log_density_at(points); });
}

using Rows = Nested::Integrand::Rows;

Rows rows_of(Function& f) {
  return [&f](std::span<const Point> points) { return f.at(points); };
}

Rows rows_of(Regime& regime) { return regime.function ? rows_of(*regime.function) : nullptr; }

Along regime_along(const Rows& regime, std::size_t axis, double other = 0) {
  return regime ? along(axis, other, regime) : nullptr;
}

LineIntegrand integrand_along(const Nested::Integrand& f, std::size_t axis, double other = 0) {
  const auto sums = [values_at = along(axis, other, f.values)](std::span<const double> places) {
    const std::vector<double> values = values_at(places);
    std::vector<Sum> all(values.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = {values[i], std::abs(values[i])};
    return all;
  };
  return {f.size, sums, regime_along(f.regime, axis, other)};
}

// Where a part of a mixture meets a datum, there may be a bump on a slope that no scan would see.
void hint_at_landmarks(Function& marks, std::size_t axis, double other, const Effort& effort, Curve& curve) {
  std::vector<double> places = scan_places(curve.reach, effort.scan_points);
  for (const double far : {1e9, 1e12, 1e15, 1e20, 1e30, 1e50}) {  // data may lie beyond the scan
    if (-far > curve.reach.low) places.insert(places.begin(), -far);
    if (far < curve.reach.high) places.push_back(far);
  }
  const std::vector<double> priorities(places.size());
  std::vector<double> found;
  for (const auto& sides : find_breaks(along(axis, other, rows_of(marks)), places, priorities, effort.most_peaks))
    found.push_back(sides[1]);
  std::ranges::sort(found);
  for (std::size_t k = 0; k < found.size(); ++k) {
    curve.hints.push_back(found[k]);
    // A low bump is a maximum among the samples only if one lies between it and a higher neighbour.
    if (k == 0) continue;
    for (const double share : {1.0 / 16, 15.0 / 16}) curve.hints.push_back(std::lerp(found[k - 1], found[k], share));
  }
}

std::optional<double> prior_median(const Space& space, std::size_t axis) {
  const auto& offsets = space.coordinates().offsets;
  const auto owner = static_cast<std::size_t>(std::ranges::upper_bound(offsets, axis) - offsets.begin() - 1);
  const Unknown& unknown = space.part().unknowns[owner];
  const Dist& prior = unknown.prior;
  const Expr median = prior.known() && prior.is_normalised() && prior.width == 1 ? prior.quantile(0.5) : Expr();
  if (!median) return std::nullopt;
  return unconstrain(unknown, broadcast(median, prior.size())).value(axis - offsets[owner]);
}

// Each datum may then have a ridge of its own, which need not run straight from any summit.
bool may_have_ridges(const Space& space) {
  return std::ranges::any_of(topological({&space.log_density(), 1}),
                             [](const Expr& node) { return node->op == Op::logaddexp && node.size() <= most_ridges; });
}

bool is_spike(const Peak& peak) { return peak.scale < 1e-15 * std::abs(peak.place); }

}  // namespace

Survey survey_of(Space& space, std::size_t axis, double other) {
  Curve curve{density_along(space, axis, other), regime_along(rows_of(space.regime()), axis, other), space.reach(axis)};
  if (std::optional<Function> marks = landmarks(space, space.log_density())) {
    hint_at_landmarks(*marks, axis, other, single_effort, curve);
    // Where the likelihood has levelled off, a narrow prior makes a peak of its own.
    if (const auto median = prior_median(space, axis)) curve.hints.push_back(*median);
  }
  return survey(curve, single_effort);
}

Nested::Nested(Space& space, const Survey& survey)
    : space_(space), outer_(std::in_place, density_along(space, 0), survey, single_effort) {
  error_ = outer_->error();
  falls_off_ = outer_->falls_off();
}

Nested::Nested(Space& space, std::vector<Summit> summits, std::array<Reach, 2> reaches)
    : space_(space), summits_(std::move(summits)), reaches_(reaches) {
  if (may_have_ridges(space)) landmarks_ = landmarks(space, space.log_density());
  if (const auto median = landmarks_ ? prior_median(space, 0) : std::nullopt)
    drops_spikes_ = std::ranges::none_of(survey_across(*median).peaks, is_spike);
  const auto log_masses = [this](std::span<const double> places) {
    std::vector<double> values;
    for (const double x : places) values.push_back(kept_line_across(x).log_mass());
    return values;
  };
  Curve curve{log_masses, regime_along_outer(rows_of(space.regime())), reaches_[0]};
  for (const Summit& summit : summits_) {
    for (const double z : {-1, 0, 1}) curve.hints.push_back(summit.at(z, 0)[0]);
  }
  outer_.emplace(log_masses, survey(curve, outer_effort), outer_effort);
  if (log_mass() == -infinity) return;
  double unsettled = 0;
  error_ = outer_->error();
  for (const auto& [x, weight] : outer_->nodes()) {
    const Line& line = kept_line_across(x);
    error_ += weight * line.error();
    if (!line.falls_off()) unsettled += weight;
  }
  falls_off_ = outer_->falls_off() && unsettled < 0.01;
}

// Breaks that run across the first axis show on any line along it. The others only bend the marginal density.
Along Nested::regime_along_outer(const Rows& regime) const {
  return regime_along(regime, 0, summits_.empty() ? 0.1 : summits_[0].at(0, 0.1)[1]);
}

Survey Nested::survey_across(double x) {
  Curve curve{density_along(space_, 1, x), regime_along(rows_of(space_.regime()), 1, x), reaches_[1]};
  for (const Summit& summit : summits_) {
    for (const double z : {-1, 0, 1}) curve.hints.push_back(summit.at((x - summit.place[0]) / summit.scale_x, z)[1]);
  }
  if (landmarks_) hint_at_landmarks(*landmarks_, 1, x, inner_effort, curve);
  return survey(curve, inner_effort);
}

// A ridge that narrows without end becomes a spike, which is seen only if a double lies right on it, and is then
// weighed as if it were as wide as rounding. It is left out. On its way there it crosses lines whose whole weight
// counts as error, so the integral settles only if little was left.
Line Nested::line_across(double x) {
  Survey found = survey_across(x);
  if (drops_spikes_) std::erase_if(found.peaks, is_spike);
  return {density_along(space_, 1, x), found, inner_effort};
}

const Line& Nested::kept_line_across(double x) {
  if (const auto found = lines_.find(x); found != lines_.end()) return found->second;
  if (lines_.size() == most_kept_lines) lines_.clear();
  return lines_.emplace(x, line_across(x)).first->second;
}

std::vector<Sum> Nested::mean(Function& f, Regime& regime) { return mean({f.size(), rows_of(f), rows_of(regime)}); }

std::vector<Sum> Nested::mean(const Integrand& f) {
  if (space_.dimension() == 1) return outer_->mean(integrand_along(f, 0));
  const auto means_across = [&](std::span<const double> places) {
    std::vector<Sum> all;
    for (const double x : places) {
      const Line& line = kept_line_across(x);
      const bool is_alive = line.log_mass() - log_mass() > underflow;
      count_work(is_alive ? work_of_a_line : 0);
      std::ranges::copy(is_alive ? line.mean(integrand_along(f, 1, x)) : std::vector<Sum>(f.size),
                        std::back_inserter(all));
    }
    return all;
  };
  return outer_->mean({f.size, means_across, regime_along_outer(f.regime)});
}

std::vector<Point> Nested::draw(std::size_t count, Rng& rng) {
  std::vector<Point> points;
  while (points.size() < count) {
    const double x = outer_->draw(rng);
    if (space_.dimension() == 1) {
      points.push_back({x, 0});
    } else if (const Line line = line_across(x); line.log_mass() > -infinity) {
      points.push_back({x, line.draw(rng)});
    }
  }
  return points;
}

WeightedPoints Nested::nodes() {
  WeightedPoints all;
  for (const auto& [x, weight] : outer_->nodes()) {
    for (const auto& [y, share] :
         space_.dimension() == 1 ? std::vector<std::array<double, 2>>{{0, 1}} : kept_line_across(x).nodes()) {
      if (weight * share < 1e-14) continue;
      all.points.push_back({x, y});
      all.weights.push_back(weight * share);
    }
  }
  return all;
}

}  // namespace bmod::quadrature
