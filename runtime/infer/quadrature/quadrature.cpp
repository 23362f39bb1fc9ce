#include "runtime/infer/quadrature/quadrature.hpp"

#include <algorithm>
#include <numeric>

#include "lang/graph/math.hpp"
#include "runtime/infer/quadrature/needles.hpp"
#include "runtime/infer/quadrature/quantiles.hpp"
#include "runtime/infer/quadrature/staged.hpp"

namespace bmod {
namespace quadrature {
namespace {

// Relative errors. Past the first a density is left to another method, and past the second an answer is doubted.
constexpr double most_mass_error = 1e-5, most_mean_error = 1e-4;
constexpr double most_seconds_for_lines = 4;  // of work; each answer then takes several times that

bool may_give_way(const Space& space, const Settings& settings) {
  return space.dimension() == 2 && settings.method != Method::quadrature;
}

// For the search for peaks. Where that alone is slow, draws do better.
Space& within_budget(Space& space, const Settings& settings) {
  if (may_give_way(space, settings))
    space.budget.emplace(std::max(settings.time_limit / 12, std::min(settings.time_limit / 2, 1.0)));
  return space;
}

class Integrator : public Quadrature {
 public:
  // `unseen` is a share of the mass that may be amiss without the rules' knowing. It is part of every error.
  Integrator(const Part& part, const Settings& settings, double unseen = 0)
      : names_(part.names()), unseen_(unseen), space_(part, settings), rules_(within_budget(space_, settings)) {}

  std::optional<std::string> why_not(const Settings& settings) {
    space_.budget.reset();
    if (!rules_.has_every_peak()) return fmt::format("the density of {} has too many peaks", names_);
    if (rules_.lattice(0)) return std::nullopt;
    if (may_give_way(space_, settings) && !affords_lines(std::min(settings.time_limit / 2, most_seconds_for_lines)))
      return fmt::format("the density of {} is too rough for a grid and too costly for an adaptive rule", names_);
    const Nested& lines = rules_.nested();
    has_tried_lines_ = true;
    if (lines.log_mass() == -infinity)
      return fmt::format("the density is 0 at every value of {} that was tried", names_);
    if (!lines.falls_off())
      return fmt::format(
          "the posterior of {} seems improper: its density does not fall off fast enough to have a finite integral",
          names_);
    if (!(lines.error() <= most_mass_error + unseen_ / 4))
      return fmt::format("the integral over {} does not settle: its posterior may be improper, or too rough", names_);
    return std::nullopt;
  }

  bool has_tried_lines() const { return has_tried_lines_; }

  bool is_slow() override { return space_.dimension() == 2 && !rules_.lattice(0); }

  bool affords_mean(const Expr& f) override {
    constexpr double most_seconds = 2;
    if (!is_slow()) return true;
    space_.budget.emplace(most_seconds);
    bool is_found = true;
    try {
      expect(f);
    } catch (const TooCostly&) {
      is_found = false;
    }
    space_.budget.reset();
    return is_found;
  }

  bool has_heavy_tail() override {
    constexpr double light_power = 6;
    std::vector<Point> points;
    std::vector<double> least_falls;
    for (std::size_t axis = 0; axis < space_.dimension(); ++axis) {
      for (const double reach : {space_.reach(axis).low, space_.reach(axis).high}) {
        const bool is_log = std::abs(reach) <= 1e3;
        if (is_log && reach < 100) continue;  // towards a bound
        for (const Point& start : starts_along(1 - axis)) {
          for (const double e_folds : {50, 60})
            points.emplace_back(start)[axis] = is_log ? e_folds : std::copysign(std::exp(e_folds), reach);
          least_falls.push_back(10 * (is_log ? light_power : light_power + 1));
        }
      }
    }
    const std::vector<double> heights = space_.log_density_at(points);
    for (std::size_t k = 0; k < least_falls.size(); ++k) {
      if (heights[2 * k] - heights[2 * k + 1] < least_falls[k]) return true;
    }
    return false;
  }

  Estimates log_evidence() override {
    if (const Lattice* lattice = rules_.lattice(0)) return {{lattice->log_mass()}, {lattice->error()}};
    return {{rules_.nested().log_mass()}, {rules_.nested().error() + unseen_}};
  }

  // A summary asks for the same mean and variance several times.
  Estimates expect(const Expr& f) override {
    constexpr std::size_t most_kept = 16;
    if (const auto kept = means_.find(f.key()); kept != means_.end()) return kept->second;
    if (means_.size() == most_kept) means_.clear();
    return means_.emplace(f.key(), judged(centred_mean(space_.in_coordinates(f)), f.range())).first->second;
  }

  std::function<Estimates(const Expr&)> expect_given(const Expr& f, const Expr& parameter) override {
    const auto staged = std::make_shared<StagedMean>(space_, rules_, space_.in_coordinates(f), parameter);
    return [this, f, staged](const Expr& values) { return judged(staged->at(values), f.range()); };
  }

  Estimates quantiles(const Expr& e, std::span<const double> levels) override {
    const Expr found = quantiles_of(space_.in_coordinates(e), levels, space_, rules_, weighted_points());
    Estimates estimates{found->values, found->errors};
    estimates.errors.resize(found.size());
    if (unseen_ > 0) {
      std::vector<double> moved(levels.begin(), levels.end());
      for (double& level : moved) level += (level < 0.5 ? -1 : 1) * std::min({unseen_, level / 2, (1 - level) / 2});
      const Expr gaps = abs(quantiles_of(space_.in_coordinates(e), moved, space_, rules_, weighted_points()) - found);
      for (std::size_t i = 0; i < found.size(); ++i) estimates.errors[i] += std::fmax(gaps.value(i), 0);
    }
    if (std::ranges::count(estimates.errors, infinity) > 0)
      estimates.doubt = {fmt::format("the integral over {} does not settle", names_)};
    if (std::ranges::any_of(estimates.values, [](double x) { return std::isnan(x); })) estimates.doubt = undefined();
    return estimates;
  }

  Points draw(std::size_t count, Rng& rng) override {
    const Lattice* lattice = rules_.lattice(0);
    return space_.unknowns_at(lattice ? lattice->draw(count, rng) : rules_.nested().draw(count, rng));
  }

 private:
  // A tail may be heavy only where the other number is far out, as that of a Weibull's scale is under a small shape.
  std::vector<Point> starts_along(std::size_t axis) {
    std::vector<Point> starts{rules_.top()};
    if (axis >= space_.dimension() || space_.reach(axis).high > 1e3) return starts;
    for (const double e_folds : {-8, -4, 4, 8}) starts.emplace_back(rules_.top())[axis] += e_folds;
    return starts;
  }

  // The error of the mass multiplies the whole of a mean. Far from 0 that can hide the spread, unless the mean is taken
  // about a first guess.
  std::vector<Sum> centred_mean(const Expr& f) {
    std::vector<Sum> sums = rules_.mean(f);
    const auto is_blurred = [](const Sum& sum) {
      return sum.error > 1e-7 * sum.size && sum.error < most_mean_error * sum.size && std::abs(sum.value) > 1e3;
    };
    if (space_.dimension() > 1 || std::ranges::none_of(sums, is_blurred)) return sums;
    std::vector<double> centres;
    for (const Sum& sum : sums) centres.push_back(is_blurred(sum) ? sum.value : 0);
    const std::vector<Sum> rests = rules_.mean(f - Expr(centres));
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const double error = rests[i].error + 4e-16 * std::abs(centres[i]);
      if (error < sums[i].error) sums[i] = {centres[i] + rests[i].value, sums[i].size, error};
    }
    return sums;
  }

  bool affords_lines(double seconds) try {
    if (rules_.is_costly()) return false;
    space_.budget.emplace(seconds);
    rules_.nested();
    space_.budget.reset();
    return true;
  } catch (const TooCostly&) {
    return false;
  }

  Diagnostic undefined() const {
    return {fmt::format("the quantity is not a number for some likely values of {}", names_),
            "look for a log, a root or a ratio that is out of range"};
  }

  Estimates judged(std::span<const Sum> sums, Range range) const {
    Estimates estimates;
    for (const Sum& sum : sums) add_judged(sum, range, estimates);
    return estimates;
  }

  void add_judged(Sum sum, Range range, Estimates& estimates) const {
    const bool is_bounded = std::isfinite(range.high - range.low);
    // A chance that is too small to resolve is still known to be small.
    const double floor = is_bounded ? 1e-12 * (range.high - range.low) : 1e-15;
    if (std::isnan(sum.value) && std::isnan(sum.size)) {
      estimates.doubt = undefined();
    } else if (!is_bounded && !(sum.error < 0.05 * sum.size + floor)) {
      const bool has_one_sign = std::abs(sum.value) > 0.9 * sum.size;
      sum = {has_one_sign ? std::copysign(infinity, sum.value) : not_a_number};
      estimates.doubt = {fmt::format("this mean does not seem to exist: its integral over {} diverges", names_),
                         "ask for a median or an interval instead"};
    } else if (!(sum.error <= (most_mean_error + unseen_ / 4) * sum.size + floor)) {
      estimates.doubt = {fmt::format("the integral over {} does not settle{}", names_,
                                     is_bounded ? "" : ", so this mean may not exist"),
                         is_bounded ? "" : "ask for a median or an interval instead"};
    }
    estimates.values.push_back(std::clamp(sum.value, range.low, range.high));
    estimates.errors.push_back(sum.error + (unseen_ > 0 ? unseen_ * sum.size : 0));
  }

  const WeightedPoints& weighted_points() {
    if (!points_.points.empty()) return points_;
    if (const Lattice* lattice = rules_.lattice(0)) {
      for (std::size_t k = 0; k < lattice->nodes().size(); ++k) {
        if (lattice->nodes()[k].is_rough) continue;
        points_.points.push_back(lattice->points()[k]);
        points_.weights.push_back(lattice->nodes()[k].weight);
      }
    } else {
      points_ = rules_.nested().nodes();
    }
    const double total = std::accumulate(points_.weights.begin(), points_.weights.end(), 0.0);
    for (double& weight : points_.weights) weight /= total;
    return points_;
  }

  std::string names_;
  double unseen_;
  Space space_;
  Rules rules_;
  WeightedPoints points_;
  KeyMap<Estimates> means_;
  bool has_tried_lines_ = false;
};

// Where a location meets a datum as a scale goes to 0, the line along the scale has no finite integral, though every
// line along the location has. Such a needle ends in rounding, which has been seen to move 0.17% of the mass.
// That much is added to every error, and no integral can settle far below it.
std::shared_ptr<Integrator> in_other_order(Part part, Settings settings) {
  if (part.unknowns.size() != 2 || has_parent_among(part.unknowns[1], UnknownSet(part.unknowns[0].node)))
    return nullptr;
  std::swap(part.unknowns[0], part.unknowns[1]);
  settings.time_limit /= 2;
  constexpr double unseen = 2e-3;
  auto integrator = std::make_shared<Integrator>(with_blunt_needles(std::move(part)), settings, unseen);
  return integrator->why_not(settings) ? nullptr : integrator;
}

}  // namespace
}  // namespace quadrature

Claim<std::shared_ptr<Quadrature>> Quadrature::claim(const Part& part, const Settings& settings) try {
  std::size_t dimensions = 0;
  for (const Unknown& unknown : part.unknowns) {
    if (!unknown.prior.has_density() || !unknown.prior.support().is_continuous()) {
      return Refusal{fmt::format("`{}` is not continuous", unknown.name), unknown.span};
    }
    dimensions += free_size(unknown);
  }
  const Span span = part.unknowns.empty() ? Span() : part.unknowns[0].span;
  if (dimensions == 0) return Refusal{"there is nothing to integrate over", span};
  if (dimensions > most_quadrature_dimensions) {
    return Refusal{
        fmt::format("there are {} dimensions in {}, and quadrature takes one or two", dimensions, part.names()), span};
  }
  auto integrator = std::make_shared<quadrature::Integrator>(part, settings);
  std::optional<std::string> reason = integrator->why_not(settings);
  if (!reason) return integrator;
  if (auto turned = integrator->has_tried_lines() ? quadrature::in_other_order(part, settings) : nullptr) return turned;
  return Refusal{std::move(*reason), span};
} catch (const quadrature::TooCostly&) {
  return Refusal{fmt::format("the density of {} is too costly to search for a grid", part.names()),
                 part.unknowns[0].span};
}

}  // namespace bmod
