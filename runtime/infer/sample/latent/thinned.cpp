// Draws from the walkers themselves.
#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/series.hpp"
#include "runtime/infer/sample/bridge.hpp"
#include "runtime/infer/sample/latent/engine.hpp"
#include "runtime/infer/sample/mcmc/convergence.hpp"

namespace bmod::latent {
namespace {

// Summing up a draw of many effects costs more than making it. So the chains are thinned until their draws are nearly
// independent, and then fewer are enough.
constexpr std::size_t thinned_draws = 2048;
constexpr std::size_t most_sweeps_a_draw = 48;

class ThinnedChains : public Sampler {
 public:
  explicit ThinnedChains(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}

  void run(double slowness, const TimeBudget::Timer& timer) {
    // A turn that is turned down repeats all the effects, and the more there are, the likelier one fails by chance.
    const double least = std::max(std::log10(points_.width()) - 1, walkers_.is_collapsed() ? 1.0 : 2.0);
    thinning_ = std::lround(std::clamp(slowness / 1.3, least, most_sweeps_a_draw / 4.0));
    draw_until(first_count(), timer);
    while (!timer.expired() && (cure_divergences(timer) || draw_more(timer))) {
    }
    judge(timer);
  }

  // Why the next method should take over.
  std::optional<Refusal> failure() const {
    if (is_cut_short_) return std::nullopt;
    if (doubt_) return Refusal{doubt_->message, doubt_->span};
    if (convergence_.has_mixed()) return std::nullopt;
    return Refusal{"its chains were slow to mix", part_.unknowns.back().span};
  }

  const Points& points() const override { return points_; }
  std::optional<Diagnostic> doubt() const override { return doubt_; }
  double typical_log_density() override { return transitions_.back().log_density; }

  Diagnostics diagnostics() const override {
    return {.draws = points_.count,
            .ess = convergence_.ess,
            .r_hat = convergence_.r_hat,
            .divergences = convergence_.divergences};
  }

  bool extend(std::size_t count) override {
    count = std::min(count, most_points(points_.width()));
    const auto timer = engine_->budget.start();
    if (settings_.draws || count <= points_.count || timer.expired()) return false;
    draw_until(count, timer);
    judge(timer);
    return true;
  }

  Estimates log_evidence() override {
    if (walkers_.block_count() > 1) {
      throw Error("the evidence of {} cannot be estimated from Markov chains: there are too many unknowns",
                  part_.names())
          .hint("compare the models by `loo`");
    }
    Rng rng(combine(part_.key(), settings_.seed));
    std::vector<double> at_proposal;
    while (at_proposal.size() < std::max(points_.count, default_draws))
      append_row(at_proposal, sweeps_.weigh_draws(rng));
    Estimates evidence = bridge_log_ratios(log_weights_, at_proposal, points_.chains);
    if (doubt_) evidence.doubt = doubt_;
    return evidence;
  }

  DrawStatistics statistics() const override { return mcmc::statistics_of(transitions_); }

 private:
  using Timer = TimeBudget::Timer;

  std::size_t first_count() const { return settings_.draws.value_or(thinned_draws); }

  void append(const Sweeps::Record& record, std::size_t chains) {
    const std::size_t d = walkers_.dimension();
    const Cell heights = walkers_.height(), of_noise = walkers_.log_noise_density();
    engine_->append_values(&Walkers::copy_point, consecutive(chains), points_);
    for (std::size_t lane = 0; lane < chains; ++lane) {
      const std::span<const double> scales = row_of(walkers_.scales(), d, lane);
      append_row(scales_, scales);
      log_weights_.push_back(heights[lane] - of_noise[lane] - (d > 0 ? sweeps_.proposal()->log_density(scales) : 0));
      const mcmc::Outcome outcome{.acceptance = record.acceptance[lane],
                                  .gradients = record.gradients,
                                  .diverged = record.divergences[lane] > 0};
      transitions_.push_back({outcome, walkers_.log_density()[lane], -walkers_.log_density()[lane]});
      least_pivot_share_ = std::min(least_pivot_share_, walkers_.least_pivot_share()[lane]);
    }
  }

  void draw_until(std::size_t count, const Timer& timer) {
    points_.values.reserve((count + lanes) * width_);
    do {
      append(sweeps_.run(thinning_),
             settings_.draws ? std::min(points_.chains, count - points_.count) : points_.chains);
    } while (points_.count < count && !timer.expired_at(points_.count, count));
    Run::current().deadline.allow_summing_up();
    is_assessed_ = false;
  }

  // Keeps the last of every `period` draws of each chain.
  void keep_one_in(std::size_t period) {
    const std::size_t chains = points_.chains, kept = points_.count / chains / period;
    const auto thin = [&](auto& rows, std::size_t width) {
      const std::size_t stride = chains * width;
      for (std::size_t k = 0; k < kept; ++k)
        std::copy_n(rows.begin() + ((k + 1) * period - 1) * stride, stride, rows.begin() + k * stride);
      rows.resize(kept * stride);
    };
    thin(points_.values, width_);
    thin(scales_, walkers_.dimension());
    thin(log_weights_, 1);
    thin(transitions_, 1);
    points_.count = kept * chains;
  }

  bool has_diverged() const {
    return std::ranges::any_of(transitions_, [](const mcmc::Transition& each) { return each.outcome.diverged; });
  }

  bool cure_divergences(const Timer& timer) {
    constexpr int most_cures = 2;
    if (!has_diverged() || walkers_.is_gaussian() || cures_ == most_cures) return false;
    ++cures_;
    sweeps_.shorten_steps();
    keep_one_in(points_.count + 1);
    draw_until(first_count(), timer);
    return true;
  }

  void assess() {
    if (!std::exchange(is_assessed_, true)) convergence_ = mcmc::assess(part_, points_, transitions_);
  }

  // The scales are nearly always the slowest, and far quicker to look at than all the effects.
  mcmc::Convergence of_scales() const {
    mcmc::Convergence worst{.ess = infinity};
    std::vector<double> column(points_.count);
    for (std::size_t k = 0, d = walkers_.dimension(); k < d; ++k) {
      for (std::size_t i = 0; i < column.size(); ++i) column[i] = scales_[i * d + k];
      const Mixing found = mixing({column, {}, points_.chains});
      worst.ess = std::min(worst.ess, found.bulk_ess / 1.1);
      worst.r_hat = std::max(worst.r_hat, found.r_hat);
    }
    return worst;
  }

  bool draw_more(const Timer& timer) {
    constexpr double far_apart = 1.5;
    if (first_count() < thinned_draws || has_diverged()) return false;
    mcmc::Convergence found = of_scales();
    if (found.has_mixed()) assess(), found = convergence_;
    if (found.has_mixed() || (found.r_hat > far_apart && thinning_ > 4)) return false;
    const double wanted = std::max(1.1 * least_ess / found.ess, 1.2) * points_.count;
    if (!settings_.draws && wanted < 1.5 * thinned_draws) {
      draw_until(static_cast<std::size_t>(wanted), timer);
      return true;
    }
    if (std::max(wanted / points_.count, 2.0) * thinning_ > most_sweeps_a_draw) return false;
    keep_one_in(2);
    thinning_ *= 2;
    draw_until(first_count(), timer);
    return true;
  }

  void judge(const Timer& timer) {
    assess();
    is_cut_short_ = timer.expired() || first_count() < thinned_draws;
    doubt_ = mcmc::doubt_about(convergence_, part_, points_, transitions_, is_cut_short_);
    if (!doubt_ && !(least_pivot_share_ > lost_in_rounding)) doubt_ = lost_to_rounding(part_);
  }

  std::shared_ptr<Engine> engine_;
  const Part& part_ = engine_->part;
  const Settings& settings_ = engine_->settings;
  Walkers& walkers_ = engine_->walkers;
  Sweeps& sweeps_ = engine_->sweeps;
  std::size_t thinning_ = 1;
  int cures_ = 0;

  Points points_{.nodes = part_.nodes(), .chains = mcmc::chain_count(settings_)};
  std::size_t width_ = points_.width();
  std::vector<double> scales_, log_weights_;  // a row for each point; a weight is against the proposals
  std::vector<mcmc::Transition> transitions_;
  double least_pivot_share_ = 1;
  mcmc::Convergence convergence_;
  bool is_assessed_ = false, is_cut_short_ = false;
  std::optional<Diagnostic> doubt_;
};

}  // namespace

SamplerClaim thinned_chains(const std::shared_ptr<Engine>& engine, double slowness, bool insists,
                            const TimeBudget::Timer& timer) {
  auto chains = std::make_shared<ThinnedChains>(engine);
  chains->run(slowness, timer);
  if (const std::optional<Refusal> failure = insists ? std::nullopt : chains->failure()) return *failure;
  return chains;
}

}  // namespace bmod::latent
