#include "runtime/infer/sample/latent/weighted.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/graph/math.hpp"
#include "runtime/infer/sample/interpolation.hpp"
#include "runtime/infer/sample/latent/ascent.hpp"
#include "runtime/infer/sample/latent/mixture.hpp"
#include "runtime/infer/sample/latent/scale_proposal.hpp"

namespace bmod::latent {
namespace {

class MarginalClimbers : public Climbers {
 public:
  MarginalClimbers(Marginal& marginal, Rng& rng) : marginal_(marginal), scales_(lanes * marginal.dimension()) {
    heights_ = MarginalClimbers::try_scales(scales_);
    MarginalClimbers::accept(where_finite(MarginalClimbers::try_scales(far_starts(marginal.structure(), rng))));
  }

  const std::vector<double>& scales() const override { return scales_; }
  Cell height() const override { return heights_; }

  Cell try_scales(std::span<const double> scales) override {
    trial_.assign(scales.begin(), scales.end());
    std::ranges::transform(marginal_.at(scales, lanes), trial_heights_.begin(), &Marginal::Height::log_density);
    return trial_heights_;
  }

  void accept(const Cell& is_accepted) override {
    for (std::size_t lane = 0, d = marginal_.dimension(); lane < lanes; ++lane) {
      if (is_accepted[lane] == 0) continue;
      heights_[lane] = trial_heights_[lane];
      std::copy_n(&trial_[lane * d], d, &scales_[lane * d]);
    }
  }

 private:
  Marginal& marginal_;
  std::vector<double> scales_, trial_;
  Cell heights_, trial_heights_;
};

// Those that hold some of the mass, the highest first.
std::vector<Ellipse> find_summits(Marginal& marginal, Rng& rng, const TimeBudget::Timer& timer) {
  constexpr int most_rounds = 60;
  constexpr double negligible = 15;
  MarginalClimbers climbers(marginal, rng);
  if (!std::isfinite(std::ranges::min(climbers.height()))) return {};
  Ascent ascent(marginal.dimension());
  for (int round = 0; round < most_rounds && std::ranges::max(ascent.step(climbers)) >= 0.1 && !timer.expired();)
    ++round;
  Cell masses = climbers.height();
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    if (ascent.shapes()[lane].factor.empty()) return {};
    masses[lane] += ascent.shapes()[lane].log_determinant();
  }
  Index order = consecutive(lanes);
  std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t lane) { return climbers.height()[lane]; });
  std::vector<Ellipse> summits;
  for (const std::uint32_t lane : order) {
    const Ellipse& shape = ascent.shapes()[lane];
    const auto covers = [&](const Ellipse& higher) { return higher.squared_distance(shape.centre) < 1; };
    if (masses[lane] > masses[order[0]] - negligible && std::ranges::none_of(summits, covers)) summits.push_back(shape);
  }
  return summits;
}

class WeightedScales : public Replayable {
 public:
  WeightedScales(const SamplerRequest& request, std::unique_ptr<Marginal> marginal)
      : part_(request.part), settings_(request.settings), marginal_(std::move(marginal)), seed_(request.seed) {}

  bool run() {
    constexpr std::size_t most_attempts = 3;
    const auto timer = budget_.start();
    if (dimension_ > 0) {
      summits_ = find_summits(*marginal_, rng_, timer);
      if (summits_.empty()) return false;
      proposal_.emplace(summits_, first_far_share);
      interpolation_.emplace(summits_[0], costly_work);
    }
    if (!fit_proposal(timer)) return false;
    for (std::size_t attempt = 1; !draw_enough(timer) && attempt < most_attempts && !timer.expired(); ++attempt) {
      if (!refit()) return false;
    }
    keeps_all_ = outline_.count * points_.width() <= most_kept;
    const bool serves =
        outline_.count > 0 && (is_even() || timer.expired()) && marginal_->is_exact(resampled(lanes), rng_);
    marginal_->free_memory();
    return serves;
  }

  bool keeps_all() const override { return keeps_all_; }
  const Points& outline() const override { return outline_; }

  const Points& points() const override {
    const std::size_t width = points_.width();
    const std::size_t count = std::min(outline_.count, keeps_all_ ? outline_.count : few_points(width));
    if (points_.count == count) return points_;
    points_.count = points_.count / lanes * lanes;
    points_.values.resize(points_.count * width);
    points_.values.reserve(count * width);
    visit_draws(marginal_->structure().values, points_.count, count,
                [&](const double* cells, std::size_t used) { append_lanes(cells, width, used, points_.values); });
    points_.count = count;
    points_.weights.assign(outline_.weights.begin(), outline_.weights.begin() + count);
    const double total = std::reduce(points_.weights.begin(), points_.weights.end());
    for (double& weight : points_.weights) weight /= total;
    return points_;
  }

  bool is_at_hand(const Expr& e) const override { return !depends_on(e, UnknownSet(effect_nodes())); }

  void replay(const Expr& e, const Visit& visit) override {
    visit_draws(marginal_->structure().in_effects(e), 0, outline_.count, visit);
  }

  std::optional<Marginals> marginals(const Expr& e, std::span<const double> levels) override {
    if (smoothed_.ess < least_ess || is_at_hand(e)) return std::nullopt;
    std::optional<Marginals> found =
        mixture_marginals(*marginal_, marginal_->structure().in_effects(e), scales_, outline_.weights, levels);
    marginal_->free_memory();
    return found;
  }

  double typical_log_density() override { return std::ranges::max(log_ratios_); }

  Diagnostics diagnostics() const override {
    return {.draws = outline_.count, .ess = smoothed_.ess, .pareto_k = smoothed_.pareto_k};
  }

  std::optional<Diagnostic> doubt() const override {
    constexpr double negligible = 1e-3;
    if (dot(is_lost_, outline_.weights) > negligible) return lost_to_rounding(part_);
    if (smoothed_.pareto_k < most_pareto_k) return std::nullopt;
    return Diagnostic{fmt::format("a few draws of {} carry most of the weight (Pareto k is {:.2f})", part_.names(),
                                  smoothed_.pareto_k),
                      "`set chains = 8` runs Markov chains instead"};
  }

  bool extend(std::size_t count) override {
    count = std::min(count, most_points(keeps_all_ ? points_.width() : dimension_));
    const auto timer = budget_.start();
    if (settings_.draws || count <= outline_.count || timer.expired()) return false;
    draw_until(count, timer);
    return true;
  }

  Estimates log_evidence() override {
    WeightedDraws all{.log_ratios = log_ratios_};
    all.log_ratios.resize(log_ratios_.size() + dropped_, -infinity);
    all.smoothed = smooth_weights(all.log_ratios);
    Estimates evidence = all.log_evidence();
    evidence.doubt = doubt();
    return evidence;
  }

 private:
  static constexpr double least_efficiency = 0.3;
  static constexpr double costly_work = 6e4;  // below it, the knots that would pay are too few
  // A posterior that the curvature does not fit has a long tail, where the weights must stay small.
  static constexpr double first_far_share = 0.08, far_share = 0.3;

  double efficiency() const { return outline_.count == 0 ? 0 : smoothed_.ess / static_cast<double>(outline_.count); }

  std::vector<Expr> effect_nodes() const {
    const UnknownSet scales(marginal_->structure().scale_priors.nodes());
    std::vector<Expr> nodes = part_.nodes();
    std::erase_if(nodes, [&](const Expr& node) { return scales.contains(node); });
    return nodes;
  }

  bool is_even() const { return efficiency() >= least_efficiency && smoothed_.pareto_k < 0.5 && !doubt(); }

  bool refit() {
    std::optional<ScaleProposal> fitted = outline_.count > 0 && proposal_
                                              ? ScaleProposal::fit(resampled(2 * outline_.count), summits_, far_share)
                                              : std::nullopt;
    if (!fitted) return false;
    proposal_ = std::move(fitted);
    forget();
    return true;
  }

  std::size_t pilot() const { return 128 + 48 * dimension_; }

  // The curvature at the summits often serves as it is. If not, the proposal is fitted to the weighted draws.
  bool fit_proposal(const TimeBudget::Timer& timer) {
    constexpr std::size_t most_refits = 3;
    draw_until(pilot(), timer);
    for (std::size_t round = 0; round < most_refits && !timer.expired(); ++round) {
      if (efficiency() > 0.72 - 0.15 * static_cast<double>(round)) break;
      draw_until(pilot() << round, timer);
      if (!refit()) return false;
      draw_until(pilot(), timer);
    }
    return true;
  }

  bool draw_enough(const TimeBudget::Timer& timer) {
    constexpr double wanted_ess = 1.15 * least_ess;
    if (settings_.draws) forget();
    draw_until(settings_.draws.value_or(pilot()), timer);
    while (!settings_.draws && efficiency() >= least_efficiency && smoothed_.ess < wanted_ess && !timer.expired())
      draw_until(static_cast<std::size_t>(1.02 * wanted_ess / efficiency()), timer);
    return is_even();
  }

  std::vector<double> resampled(std::size_t count) const {
    std::vector<double> rows;
    double reached = 0;
    for (std::size_t k = 0, row = 0; k < count; ++k) {
      while (row < outline_.count && reached * count < k + 0.5) reached += outline_.weights[row++];
      append_row(rows, row_of(scales_, dimension_, row - 1));
    }
    return rows;
  }

  void forget() {
    for (std::vector<double>* each : {&scales_, &log_ratios_, &is_lost_}) each->clear();
    outline_.count = dropped_ = 0;
  }

  // Once rounding has spoilt a height that counts, each must be looked at.
  std::vector<Marginal::Height> heights_at(std::span<const double> rows) {
    constexpr double negligible = 15;
    const std::size_t count = rows.size() / dimension_;
    if (!interpolation_) return marginal_->at(rows, count);
    std::vector<Marginal::Height> heights(count, {.least_pivot_share = 1});
    const std::vector<double> found =
        interpolation_->heights(rows, [&](std::span<const double> some, const Index& which) {
          std::vector<double> exact;
          for (const Marginal::Height& height : marginal_->at(some, which.size())) {
            heights[which[exact.size()]] = height;
            exact.push_back(height.log_density);
          }
          return exact;
        });
    const double top = std::ranges::max(found);
    for (std::size_t k = 0; k < count; ++k) {
      heights[k].log_density = found[k];
      if (heights[k].least_pivot_share < lost_in_rounding && found[k] > top - negligible) interpolation_.reset();
    }
    return interpolation_ ? heights : marginal_->at(rows, count);
  }

  // A draw without weight may hold anything, so it is only counted.
  void draw_until(std::size_t count, const TimeBudget::Timer& timer) {
    constexpr std::size_t most_dropped_for_one = 20;
    while (outline_.count < count && dropped_ < most_dropped_for_one * count &&
           (outline_.count == 0 || !timer.expired_at(outline_.count, count))) {
      const std::size_t most_at_once = (interpolation_ && interpolation_->is_serving() ? 128 : 16) * lanes;
      const std::size_t wanted = std::min(count - outline_.count, most_at_once);
      std::vector<double> rows, densities(proposal_ ? 0 : wanted);
      while (densities.size() < wanted) {
        const ScaleProposal::Drawn drawn = proposal_->draw(wanted - densities.size(), rng_);
        for (std::size_t k = 0; k < drawn.log_densities.size(); ++k) {
          if (drawn.log_densities[k] == infinity) {
            ++dropped_;
            continue;
          }
          densities.push_back(drawn.log_densities[k]);
          append_row(rows, row_of(drawn.rows, dimension_, k));
        }
      }
      const std::vector<Marginal::Height> heights = proposal_ ? heights_at(rows) : marginal_->at(rows, 1);
      for (std::size_t k = 0; k < wanted; ++k) {
        const Marginal::Height& height = heights[proposal_ ? k : 0];
        dropped_ += height.log_density == -infinity;
        if (height.log_density == -infinity) continue;
        append_row(scales_, row_of(rows, dimension_, k));
        log_ratios_.push_back(height.log_density - densities[k]);
        is_lost_.push_back(height.least_pivot_share < lost_in_rounding);
        ++outline_.count;
      }
    }
    smoothed_ = smooth_weights(log_ratios_);
    outline_.weights = smoothed_.weights;
  }

  // The noise of each batch has its own seed, so that the effects come out the same each time.
  void visit_draws(const Expr& e, std::size_t from, std::size_t to, const Visit& visit) const {
    const Structure& structure = marginal_->structure();
    const bool has_effects = depends_on(e, structure.effects);
    Program program(has_effects ? std::vector{structure.effects, structure.scales} : std::vector{structure.scales},
                    {&e, 1});
    const Task task("sampling");
    for (std::size_t first = from; first < to; first += lanes) {
      task.reach(first, to);
      const std::size_t used = std::min(lanes, to - first);
      const auto rows = std::span(scales_).subspan(first * dimension_, used * dimension_);
      if (has_effects) {
        Rng rng(combine(seed_, first));
        std::copy_n(marginal_->draw(rows, rng), program.input_size() * lanes, program.input());
      } else {
        load_rows(rows, dimension_, program.input());
      }
      program.run();
      visit(program.output(), used);
    }
    marginal_->free_memory();
  }

  Part part_;
  Settings settings_;
  std::unique_ptr<Marginal> marginal_;
  Key seed_;
  std::size_t dimension_ = marginal_->dimension();
  Rng rng_{combine(seed_, key_of("weighted"))};
  TimeBudget budget_;
  std::vector<Ellipse> summits_;
  std::optional<ScaleProposal> proposal_;  // none without scales
  std::optional<Interpolation> interpolation_;

  Points outline_;
  std::vector<double> scales_, log_ratios_, is_lost_;
  std::size_t dropped_ = 0;
  SmoothedWeights smoothed_;
  bool keeps_all_ = true;
  mutable Points points_{part_.nodes()};  // made when they are asked for
};

}  // namespace

std::shared_ptr<Sampler> weighted_draws(const SamplerRequest& request, std::unique_ptr<Marginal> marginal) {
  auto draws = std::make_shared<WeightedScales>(request, std::move(marginal));
  return draws->run() ? draws : nullptr;
}

}  // namespace bmod::latent
