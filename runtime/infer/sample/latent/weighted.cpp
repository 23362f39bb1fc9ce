// Independent draws of the scales, weighted by their exact marginal density, each with an exact draw of the effects.
#include <algorithm>
#include <cmath>

#include "runtime/infer/sample/latent/engine.hpp"

namespace bmod::latent {
namespace {

class WeightedEffects : public Sampler {
 public:
  WeightedEffects(std::shared_ptr<Engine> engine, Key seed)
      : engine_(std::move(engine)), rng_(combine(seed, key_of("weighted"))), points_{engine_->part.nodes()} {}

  // Summing up a draw of many effects costs more than making it, so there are just enough for nearly every answer.
  bool run(const TimeBudget::Timer& timer) {
    constexpr double wanted_ess = 1.3 * least_ess, least_efficiency = 0.55;
    constexpr std::size_t first_look = 512;
    const std::optional<std::size_t> fixed = engine_->settings.draws;
    draw_until(fixed.value_or(first_look), timer);
    while (!fixed && efficiency() >= least_efficiency && smoothed_.ess < wanted_ess && !timer.expired())
      draw_until(static_cast<std::size_t>(1.02 * wanted_ess / efficiency()), timer);
    return efficiency() >= least_efficiency && smoothed_.pareto_k < 0.5 && !doubt();
  }

  const Points& points() const override { return points_; }
  double typical_log_density() override { return engine_->walkers.log_density()[0]; }

  Diagnostics diagnostics() const override {
    return {.draws = points_.count, .ess = smoothed_.ess, .pareto_k = smoothed_.pareto_k};
  }

  std::optional<Diagnostic> doubt() const override {
    constexpr double negligible = 1e-3;
    if (dot(is_lost_, points_.weights) > negligible) return lost_to_rounding(engine_->part);
    if (smoothed_.pareto_k < most_pareto_k) return std::nullopt;
    return Diagnostic{fmt::format("a few draws of {} carry most of the weight (Pareto k is {:.2f})",
                                  engine_->part.names(), smoothed_.pareto_k),
                      "`set chains = 8` runs Markov chains instead"};
  }

  bool extend(std::size_t count) override {
    count = std::min(count, most_points(points_.width()));
    const auto timer = engine_->budget.start();
    if (engine_->settings.draws || count <= points_.count || timer.expired()) return false;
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
  double efficiency() const { return smoothed_.ess / static_cast<double>(points_.count); }

  // A draw without weight may hold anything, so it is only counted.
  void draw_until(std::size_t count, const TimeBudget::Timer& timer) {
    points_.values.reserve(count * points_.width());
    do {
      const Cell ratios = engine_->sweeps.weigh_draws(rng_);
      Index kept;
      for (std::uint32_t lane = 0; lane < lanes && log_ratios_.size() < count; ++lane) {
        dropped_ += ratios[lane] == -infinity;
        if (ratios[lane] == -infinity) continue;
        kept.push_back(lane);
        log_ratios_.push_back(ratios[lane]);
        is_lost_.push_back(engine_->walkers.trial_pivot_share()[lane] < lost_in_rounding);
      }
      engine_->append_values(&Walkers::copy_trial, kept, points_);
    } while (points_.count == 0 || (points_.count < count && !timer.expired_at(points_.count, count)));
    Run::current().deadline.allow_summing_up();
    smoothed_ = smooth_weights(log_ratios_);
    points_.weights = smoothed_.weights;
  }

  std::shared_ptr<Engine> engine_;
  Rng rng_;
  Points points_;
  std::vector<double> log_ratios_, is_lost_;
  std::size_t dropped_ = 0;
  SmoothedWeights smoothed_;
};

}  // namespace

std::shared_ptr<Sampler> weighted_draws(const std::shared_ptr<Engine>& engine, Key seed,
                                        const TimeBudget::Timer& timer) {
  auto draws = std::make_shared<WeightedEffects>(engine, seed);
  return draws->run(timer) ? draws : nullptr;
}

}  // namespace bmod::latent
