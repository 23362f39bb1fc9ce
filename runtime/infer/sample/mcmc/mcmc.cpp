// A run of Markov chains: warm up, draw, and mend what the diagnostics find until they pass or there is no hope.
#include <algorithm>
#include <cmath>

#include "runtime/infer/budget.hpp"
#include "runtime/infer/sample/bridge.hpp"
#include "runtime/infer/sample/fold.hpp"
#include "runtime/infer/sample/mcmc/convergence.hpp"
#include "runtime/infer/sample/mcmc/identified.hpp"
#include "runtime/infer/sample/mcmc/mcmc.hpp"
#include "runtime/infer/sample/mcmc/warmup.hpp"
#include "runtime/infer/sample/sampler.hpp"

namespace bmod {
namespace mcmc {
namespace {

constexpr std::size_t most_bridged_dimensions = 2000;  // free coordinates are kept only for the evidence
constexpr std::size_t most_hills = 12;                 // each costs a gradient at every step
constexpr double far_apart = 2;                        // an R-hat
constexpr std::size_t block_numbers = 1 << 21;         // drawn at a time, before they become values

// Asks for relief once a run has taken far more gradients than an easy one, and again whenever its work has doubled.
class Patience {
 public:
  // Gibbs steps take their time beside the gradients.
  Patience(const std::size_t& gradient_count, Relief relief, bool has_gibbs_steps)
      : gradient_count_(gradient_count),
        many_gradients_(gradient_count + (has_gibbs_steps ? 80'000 : 250'000)),
        relief_(std::move(relief)) {}

  bool has_run_out() {
    if (!relief_ || is_relieved_ || gradient_count_ < many_gradients_) return is_relieved_;
    const auto work = static_cast<double>(work_done() - first_work_);
    if (work < next_work_) return false;
    next_work_ = 2 * work;
    return is_relieved_ = relief_(work);
  }

 private:
  const std::size_t& gradient_count_;
  std::size_t many_gradients_;
  std::uint64_t first_work_ = work_done();
  double next_work_ = 5e8;
  Relief relief_;
  bool is_relieved_ = false;
};

class ChainSampler : public Sampler, public PartlySettled {
 public:
  explicit ChainSampler(const SamplerRequest& request)
      : part_(request.part),
        settings_(request.settings),
        rng_(request.seed),
        density_(part_, request.gradient_count, settings_.threads),
        points_{.nodes = part_.nodes(), .chains = chain_count(settings_)} {}

  bool is_differentiable() const { return density_.is_differentiable(); }

  void start(const KnownPeaks& peaks, bool is_folded) {
    constexpr std::size_t most_searched_again = 10;  // dimensions, in which a fold is cheap to search for what it lacks
    const bool is_one_hill = is_folded && density_.dimension() > most_searched_again;
    ensemble_.emplace(density_, points_.chains, rng_.bits());
    plan_ = {.start = is_one_hill ? start_near_origin(*ensemble_, rng_)
                                  : start_chains(*ensemble_, part_, peaks, settings_.time_limit / 8, rng_),
             .iterations = settings_.warmup};
  }

  const Hills& hills() const { return plan_.start.hills; }

  void run(const Relief& relief, bool may_be_partly_settled) {
    const auto timer = budget_.start();
    may_be_partly_settled_ = may_be_partly_settled;
    patience_.emplace(density_.gradient_count(), relief, density_.discrete_size() > 0);
    warm_up_and_draw(timer);
    while (!must_stop(timer) &&
           (cure_rough_glides(timer) || cure_divergences(timer) || cure_slow_mixing(timer) || draw_more(timer))) {
    }
    patience_.reset();
    judge(timer);
  }

  // Chains that start at several peaks may all leave for one in warm-up, and then agree.
  void audit(const SamplerRequest& request) {
    if (!plan_.start.has_rivals || unsettled_) return;
    const std::optional<Diagnostic> lost = find_lost_mode(request, *this);
    if (!lost) return;
    plan_.start.has_every_mode = false;
    doubt_ = lost;
  }

  const Points& points() const override { return points_; }
  std::optional<Diagnostic> doubt() const override { return doubt_; }
  std::optional<Diagnostic> unsettled() const override { return unsettled_; }

  Diagnostics diagnostics() const override {
    const Convergence& judged = fit_to_data_.value_or(convergence_);
    return {.draws = points_.count, .ess = judged.ess, .r_hat = judged.r_hat, .divergences = convergence_.divergences};
  }

  std::string remark() const override {
    if (!fit_to_data_) return {};
    return "The chains agree on all that the data see, but not on every coordinate. So each answer is judged by "
           "itself.";
  }

  bool extend(std::size_t count) override {
    count = std::min(count, most_points(points_.width()));
    const auto timer = budget_.start();
    if (settings_.draws || count <= points_.count || timer.expired()) return false;
    draw_until(count, timer);
    judge(timer);
    return true;
  }

  Estimates log_evidence() override {
    if (density_.discrete_size() > 0 || density_.dimension() > most_bridged_dimensions) {
      throw Error("the evidence of {} cannot be estimated from Markov chains: {}", part_.names(),
                  density_.discrete_size() > 0 ? "discrete unknowns remain that could not be summed out"
                                               : "there are too many unknowns")
          .hint("compare the models by `loo`");
    }
    const Unconstrained& space = density_.space();
    Rng rng(combine(part_.key(), settings_.seed));
    Estimates evidence = bridge_log_evidence(density_.with_guide_known(space.log_density()),
                                             {{space.free}, points_.count, free_, {}, points_.chains}, rng);
    if (doubt_ || unsettled_) evidence.doubt = doubt_ ? doubt_ : unsettled_;
    return evidence;
  }

  double typical_log_density() override { return transitions_.empty() ? 0 : transitions_.back().log_density; }

  DrawStatistics statistics() const override { return statistics_of(transitions_); }

 private:
  using Timer = TimeBudget::Timer;

  bool must_stop(const Timer& timer) { return timer.expired() || (patience_ && patience_->has_run_out()); }

  void keep_first(std::size_t count) {
    points_.count = count;
    points_.values.resize(count * points_.width());
    transitions_.resize(count);
    free_.resize(std::min(free_.size(), count * density_.dimension()));
  }

  void draw_until(std::size_t count, const Timer& timer) {
    const std::size_t chains = points_.chains,
                      block = std::max<std::size_t>(block_numbers / (points_.width() + 8) / chains, 1);
    points_.values.reserve((count + chains) * points_.width());
    std::optional<std::size_t> frozen = convergence_.frozen;
    do {
      const Trace trace = ensemble_->run(
          std::min(block, (count - points_.count + chains - 1) / chains), moves_,
          [&](std::size_t done, std::size_t all) { return timer.expired_at(done, all) || must_stop(timer); });
      if (points_.count == 0) frozen = frozen_column(density_, trace.states, chains);
      density_.append_values(trace.states, points_.values);
      transitions_.insert(transitions_.end(), trace.transitions.begin(), trace.transitions.end());
      if (density_.dimension() <= most_bridged_dimensions)
        free_.insert(free_.end(), trace.states.free.begin(), trace.states.free.end());
      points_.count += trace.states.count;
    } while (points_.count < count && !must_stop(timer));
    Run::current().deadline.allow_summing_up();
    if (settings_.draws && points_.count > count) keep_first(count);
    convergence_ = assess(part_, points_, transitions_);
    if (frozen) convergence_.frozen = frozen;
    assess_what_is_seen();
  }

  // Only where some coordinate hardly mixes at all. One that is merely slow gets more draws.
  void assess_what_is_seen() {
    constexpr double stuck_efficiency = 0.03;
    const bool was_settled = std::exchange(fit_to_data_, std::nullopt).has_value();
    may_settle_ = false;
    if (!may_be_partly_settled_ || points_.count < default_draws || convergence_.divergences > 0 ||
        convergence_.frozen || convergence_.has_mixed() ||
        (!was_settled && convergence_.ess > stuck_efficiency * points_.count) ||
        !std::ranges::all_of(part_.unknowns, &Dist::is_normalised, &Unknown::prior))
      return;
    const Convergence seen = assess_fit_to_data(part_, points_);
    may_settle_ = seen.r_hat < 1.05 && seen.ess > stuck_efficiency * points_.count;
    if (seen.has_mixed()) fit_to_data_ = seen;
  }

  // Of one mode, as under labels that can be swapped.
  bool may_be_in_copies() const {
    return may_be_partly_settled_ && assess_fit_to_data(part_, points_).r_hat.value_or(far_apart) < 1.3;
  }

  // Chains that have no hope take the longest trajectories, so a short look comes first.
  void draw_afresh(const Timer& timer) {
    constexpr std::size_t first_look = 64;
    keep_first(0);
    if (!settings_.draws && moves_.are_all_nuts() && 2 * first_look * points_.chains <= default_draws) {
      draw_until(first_look * points_.chains, timer);
      if (must_stop(timer) || (convergence_.r_hat > far_apart && !may_be_in_copies())) return;
    }
    draw_until(settings_.draws.value_or(default_draws), timer);
  }

  void warm_up_and_draw(const Timer& timer) {
    const WorkBudget budget(settings_.time_limit / (plan_.thorough ? 4 : 2));
    const auto is_over = [&](std::size_t, std::size_t) { return budget.is_spent() || must_stop(timer); };
    moves_ = warm_up(*ensemble_, plan_, is_over);
    is_cramped_ = is_cramped(*ensemble_);
    if (is_cramped_ && !is_over(0, 1)) {
      ensemble_->place(ensemble_->states(), Metric(density_.dimension()));
      plan_.start.has_metric = false;
      moves_ = warm_up(*ensemble_, plan_, is_over);
      is_cramped_ = is_cramped(*ensemble_);
    }
    draw_afresh(timer);
  }

  bool may_start_again() const { return !before_restarts_.is_spent() && !convergence_.runaway; }

  // Glides keep out of a neck, where NUTS would take shorter steps.
  bool cure_rough_glides(const Timer& timer) {
    constexpr double most_rough = 0.002;
    const auto rough =
        std::ranges::count_if(transitions_, [](const Transition& each) { return each.outcome.is_rough; });
    if (!moves_.glide || (rough <= most_rough * points_.count && convergence_.divergences == 0)) return false;
    moves_ = {};
    draw_afresh(timer);
    return true;
  }

  bool cure_divergences(const Timer& timer) {
    constexpr int most_cures = 2;
    if (convergence_.divergences == 0 || cures_ == most_cures || !may_start_again()) return false;
    ++cures_;
    plan_.acceptance = 0.95;
    for (Chain& chain : ensemble_->chains()) chain.step /= 3;
    moves_ = {};
    draw_afresh(timer);
    return true;
  }

  bool cure_slow_mixing(const Timer& timer) {
    constexpr double poor_efficiency = 0.03;
    const bool is_poor = !may_settle_ && convergence_.ess < poor_efficiency * points_.count;
    if (!is_poor || plan_.thorough || plan_.iterations || are_modes_apart() || !may_start_again()) return false;
    plan_.thorough = true;
    warm_up_and_draw(timer);
    return true;
  }

  bool are_modes_apart() const { return plan_.start.modes > 1 && convergence_.r_hat > 1.3; }

  // An R-hat that stays high as the run grows means an ESS of about the number of chains, which tells of no progress.
  bool is_hopeless() const {
    const double growth = 1.0 * points_.count / default_draws, r_hat = convergence_.r_hat.value_or(1);
    if (may_settle_) return growth >= 16;
    return convergence_.runaway || convergence_.frozen || are_modes_apart() ||
           (convergence_.divergences > 0 && cures_ > 0) || (plan_.thorough && r_hat > far_apart) ||
           (growth >= 4 && r_hat > 1.4) || (growth >= 16 && r_hat > 1.15);
  }

  bool draw_more(const Timer& timer) {
    constexpr double least_arc_efficiency = 0.15;
    const std::size_t most = most_points(points_.width());
    if (convergence_.has_mixed() || fit_to_data_ || settings_.draws || points_.count >= most || is_hopeless())
      return false;
    if (convergence_.ess < least_arc_efficiency * points_.count) moves_ = {};
    const double growth = may_settle_ ? 2 : std::clamp(1.2 * least_ess / convergence_.ess, 1.5, 4.0);
    draw_until(std::clamp(static_cast<std::size_t>(growth * points_.count), default_draws, most), timer);
    return true;
  }

  void judge(const Timer& timer) {
    const bool is_cut_short = timer.expired() || settings_.draws.value_or(default_draws) < default_draws;
    doubt_ = doubt_about(convergence_, part_, points_, transitions_, is_cut_short && !are_modes_apart());
    unsettled_ = fit_to_data_ ? std::exchange(doubt_, std::nullopt) : std::nullopt;
    if (!doubt_ && is_cramped_) {
      doubt_ = {fmt::format("the chains hardly move in some direction of {}", part_.names()),
                "the posterior may have a spike: firm up the priors"};
    }
    if (!doubt_ && !plan_.start.has_every_mode) {
      doubt_ = {fmt::format("the posterior of {} may have modes that the chains did not visit", part_.names()),
                "narrower priors or bounds leave less to search"};
    }
  }

  Part part_;
  Settings settings_;
  Rng rng_;
  TimeBudget budget_;
  // Starting again costs at least as much as the run so far, and a run that is cut short is worse than the one it
  // replaced.
  WorkBudget before_restarts_{settings_.time_limit / 4};
  Density density_;
  std::optional<Ensemble> ensemble_;
  WarmupPlan plan_;
  Moves moves_;
  int cures_ = 0;

  Points points_;
  std::vector<double> free_;  // a row for each point
  std::vector<Transition> transitions_;
  Convergence convergence_;
  std::optional<Convergence> fit_to_data_;  // if that has mixed where the coordinates have not
  bool may_be_partly_settled_ = false, may_settle_ = false, is_cramped_ = false;
  std::optional<Diagnostic> doubt_, unsettled_;
  std::optional<Patience> patience_;  // of the first run
};

SamplerClaim claim_chains(const SamplerRequest& request, const Relief& relief, bool may_fold) {
  const Part& part = request.part;
  for (const Unknown& unknown : part.unknowns) {
    if (unknown.prior.has_density() && unknown.prior.support().kind != Support::Kind::other) continue;
    return Refusal{fmt::format("`{}` is neither continuous nor discrete throughout", unknown.name), unknown.span};
  }
  if (part.size() == 0) return Refusal{"there is no unknown to sample", {}};
  auto sampler = std::make_shared<ChainSampler>(request);
  if (!sampler->is_differentiable()) {
    return Refusal{
        fmt::format("the density has no gradient by {}: a loop, a range or a mask depends on an unknown", part.names()),
        part.terms.empty() ? part.unknowns.back().span : part.terms.back().span};
  }
  sampler->start(request.peaks != nullptr ? *request.peaks : KnownPeaks(), !may_fold);
  if (const Hills& hills = sampler->hills(); may_fold && hills.modes.size() > 1 && hills.modes.size() <= most_hills) {
    const auto in_one_piece = [&](const SamplerRequest& folded) { return claim_chains(folded, relief, false); };
    if (auto folded = sample_folded(request, hills, in_one_piece)) return folded;
  }
  sampler->run(relief, may_fold);
  if (may_fold) sampler->audit(request);
  return sampler;
}

}  // namespace
}  // namespace mcmc

SamplerClaim claim_mcmc(const SamplerRequest& request) { return mcmc::claim_chains(request, nullptr, true); }

SamplerClaim claim_relieved_mcmc(const SamplerRequest& request, const Relief& relief) {
  return mcmc::claim_chains(request, relief, true);
}

}  // namespace bmod
