#include "runtime/infer/sample/latent/chains/thinned.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/affine.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/series.hpp"
#include "runtime/infer/sample/bridge.hpp"
#include "runtime/infer/sample/latent/chains/kept_draws.hpp"
#include "runtime/infer/sample/latent/chains/sweeps.hpp"
#include "runtime/infer/sample/mcmc/convergence.hpp"

namespace bmod::latent {
namespace {

// Keeping a draw of many effects costs about as much as making it. So the chains are thinned until their draws are
// nearly independent, and then fewer are enough.
constexpr std::size_t thinned_draws = 2048;
constexpr std::size_t most_sweeps_a_draw = 48;  // of those

// A histogram would blur a point mass, and a mean may rest on a rare branch.
bool is_smooth_function(const Expr& e) {
  return std::ranges::all_of(topological({&e, 1}), [](const Expr& node) {
    constexpr std::array ops{Op::multiply, Op::exp, Op::inv_logit};
    return node->args.empty() || (node->kind == Kind::map && std::ranges::count(ops, node->op) > 0) ||
           is_linear_in(node, [&](std::size_t k) { return !node.arg(k).known(); });
  });
}

std::vector<Expr> values_and_fields(const Structure& structure) {
  std::vector<Expr> all{structure.values};
  for (const Expr& field : structure.fields) all.push_back(structure.in_effects(field));
  return all;
}

class ThinnedChains : public Replayable {
 public:
  ThinnedChains(const SamplerRequest& request, Structure structure, std::unique_ptr<Walkers> walkers)
      : part_(request.part),
        settings_(request.settings),
        seed_(request.seed),
        structure_(std::move(structure)),
        walkers_(std::move(walkers)),
        sweeps_(*walkers_, seed_),
        values_(std::array{structure_.effects, structure_.scales}, values_and_fields(structure_)) {}

  // Gives the reason why the next method should take over.
  std::optional<Refusal> run(bool insists) {
    const Span place = part_.unknowns.back().span;
    const Timer timer = budget_.start();
    const std::optional<double> slowness = sweeps_.warm_up(structure_, settings_.warmup, timer);
    if (!slowness) return Refusal{"given the other unknowns, the effects are too unlike a Normal distribution", place};
    // A turn that is turned down repeats all the effects, and the more there are, the likelier one fails by chance.
    thinning_ =
        std::lround(std::clamp(*slowness / 2.5, walkers_->is_collapsed() ? 1.0 : 2.0, most_sweeps_a_draw / 4.0));
    begin(timer);
    while (!timer.expired() && (cure_divergences(timer) || draw_more(timer))) {
    }
    judge(timer);
    has_run_ = true;
    if (insists || is_cut_short_ || (!doubt_ && convergence_.has_mixed())) return std::nullopt;
    return doubt_ ? Refusal{doubt_->message, doubt_->span} : Refusal{"its chains were slow to mix", place};
  }

  bool keeps_all() const override { return kept_->keeps_all(); }
  const Points& points() const override { return kept_->whole(); }
  const Points& outline() const override { return kept_->of_watched(); }
  bool is_at_hand(const Expr& e) const override { return kept_->holds(e); }

  void replay(const Expr& e, const Visit& visit) override {
    if (kept_->holds(e)) return kept_->replay(e, visit);
    const Expr in_effects = structure_.in_effects(e);
    Program program(std::array{structure_.effects, structure_.scales}, {&in_effects, 1}, settings_.threads);
    retrace([&](std::size_t used) {
      walkers_->copy_point(program.input());
      program.run();
      visit(program.output(), used);
    });
  }

  std::optional<Marginals> marginals(const Expr& e, std::span<const double> levels) override {
    constexpr std::size_t least_size = 32;
    if (!kept_->summary() || (chains_ != lanes && keeps_all()) || (e.size() < least_size && is_at_hand(e))) return {};
    Marginals found;
    const std::optional<SparseAffine> form = in_summed_numbers(e);
    if (form && form->linear->starts == consecutive(e.size() + 1)) {
      for (std::size_t i = 0; i < e.size(); ++i) {
        kept_->summary()->describe(form->linear->columns[i], form->offset.value(i), form->linear->values.value(i),
                                   levels, persistence_, found);
      }
      return found;
    }
    if (e.size() < least_size || chains_ != lanes || !is_smooth_function(e)) return std::nullopt;
    RunningSummary summary(e.size(), count() / lanes / 2);
    replay(e, [&](const double* cells, std::size_t) { summary.add(cells); });
    for (std::size_t i = 0; i < e.size(); ++i) summary.describe(i, 0, 1, levels, persistence_, found);
    return found;
  }

  std::optional<Diagnostic> doubt() const override { return doubt_; }
  double typical_log_density() override { return transitions_.back().log_density; }

  Diagnostics diagnostics() const override {
    return {.draws = count(),
            .ess = convergence_.ess,
            .r_hat = convergence_.r_hat,
            .divergences = convergence_.divergences};
  }

  bool extend(std::size_t wanted) override {
    wanted = std::min(wanted, most_points((keeps_all() ? points() : outline()).width()));
    const Timer timer = budget_.start();
    if (settings_.draws || wanted <= count() || timer.expired()) return false;
    if (!is_at_end_) retrace([](std::size_t) {});
    draw_until(wanted, timer);
    judge(timer);
    return true;
  }

  Estimates log_evidence() override {
    if (walkers_->block_count() > 1) {
      throw Error("the evidence of {} cannot be estimated from Markov chains: there are too many unknowns",
                  part_.names())
          .hint("compare the models by `loo`");
    }
    Rng rng(combine(part_.key(), settings_.seed));
    std::vector<double> at_proposal;
    while (at_proposal.size() < std::max(count(), default_draws)) append_row(at_proposal, sweeps_.weigh_draws(rng));
    Estimates evidence = bridge_log_ratios(log_weights_, at_proposal, chains_);
    if (doubt_) evidence.doubt = doubt_;
    return evidence;
  }

  DrawStatistics statistics() const override { return mcmc::statistics_of(transitions_); }

 private:
  using Timer = TimeBudget::Timer;

  std::size_t count() const { return outline().count; }
  std::size_t first_count() const { return settings_.draws.value_or(thinned_draws); }

  std::optional<SparseAffine> in_summed_numbers(const Expr& e) const {
    std::vector<Expr> numbers = points().nodes;
    Substitution whole;
    for (const Expr& field : structure_.fields)
      whole.set(field, numbers.emplace_back(Expr::unknown(combine(field.key(), key_of("whole")), field.size())));
    return AffineReader(numbers).read_sparse(whole(e));
  }

  // From the same state and seed the chains take the same path again.
  void rewind() {
    walkers_->start(start_);
    sweeps_.reseed(combine(seed_, cures_));
  }

  void retrace(const std::function<void(std::size_t used)>& visit) {
    const Task task("sampling");
    is_at_end_ = false;
    rewind();
    for (std::size_t done = 0; done < count(); done += chains_) {
      task.reach(done, count());
      sweeps_.run(thinning_);
      visit(std::min(chains_, count() - done));
    }
    is_at_end_ = true;
  }

  void begin(const Timer& timer) {
    start_ = walkers_->state();
    rewind();
    kept_.emplace(part_, structure_, chains_, first_count());
    scales_.clear();
    log_weights_.clear();
    transitions_.clear();
    draw_until(first_count(), timer);
  }

  void append(const Sweeps::Record& record, std::size_t used) {
    const std::size_t d = walkers_->dimension();
    const Cell heights = walkers_->height(), of_noise = walkers_->log_noise_density();
    walkers_->copy_point(values_.input());
    values_.run();
    kept_->add(values_.output(), used, !has_run_);
    const std::span<const double> scales = std::span(walkers_->scales()).first(used * d);
    append_row(scales_, scales);
    const std::vector<double> proposed = d > 0 ? sweeps_.proposal()->log_densities(scales) : std::vector<double>(used);
    for (std::size_t lane = 0; lane < used; ++lane) {
      log_weights_.push_back(heights[lane] - of_noise[lane] - proposed[lane]);
      const mcmc::Outcome outcome{.acceptance = record.acceptance[lane],
                                  .gradients = record.gradients,
                                  .diverged = record.divergences[lane] > 0};
      transitions_.push_back({outcome, walkers_->log_density()[lane], -walkers_->log_density()[lane]});
      least_pivot_share_ = std::min(least_pivot_share_, walkers_->least_pivot_share()[lane]);
    }
  }

  void draw_until(std::size_t wanted, const Timer& timer) {
    is_at_end_ = is_assessed_ = false;
    do {
      append(sweeps_.run(thinning_), settings_.draws ? std::min(chains_, wanted - count()) : chains_);
    } while (count() < wanted && !timer.expired_at(count(), wanted));
    is_at_end_ = true;
    Run::current().deadline.allow_summing_up();
  }

  bool has_diverged() const {
    return std::ranges::any_of(transitions_, [](const mcmc::Transition& each) { return each.outcome.diverged; });
  }

  bool cure_divergences(const Timer& timer) {
    constexpr std::size_t most_cures = 2;
    if (!has_diverged() || walkers_->is_gaussian() || cures_ == most_cures) return false;
    ++cures_;
    sweeps_.shorten_steps();
    begin(timer);
    return true;
  }

  void assess() {
    if (std::exchange(is_assessed_, true)) return;
    convergence_ = of_watched_ = mcmc::assess(kept_->watched(), outline(), transitions_);
    const double time = static_cast<double>(count()) / of_watched_.ess;
    persistence_ = std::max((time - 1) / (time + 1), 0.0);
    for (std::size_t i = 0, width = points().width(); kept_->summary() && i < width; ++i) {
      if (kept_->is_watched(i))
        continue;  // it has been judged in full, and may be as constant as a correlation's diagonal
      const RunningSummary::Mixing mixing = kept_->summary()->mixing(i, persistence_);
      convergence_.ess = std::min(convergence_.ess, mixing.ess * static_cast<double>(chains_) / lanes);
      if (mixing.r_hat > convergence_.r_hat) convergence_.r_hat = mixing.r_hat, convergence_.most_split = i;
    }
  }

  bool draw_more(const Timer& timer) {
    constexpr double far_apart = 1.5;
    if (first_count() < thinned_draws || has_diverged()) return false;
    if (walkers_->has_linear_factor() && !sweeps_.neighbourhood(scales_).is_narrow()) {
      walkers_->drop_linear_factor();
      sweeps_.retune_scales(scales_);
      begin(timer);
      return true;
    }
    assess();
    const double r_hat = convergence_.r_hat.value_or(1);
    if (convergence_.has_mixed() || (r_hat > far_apart && count() * thinning_ > 4 * thinned_draws)) return false;
    // A short warm-up can leave the proposals blind to a tail, where the chains then stick.
    if (of_watched_.ess < least_ess / 2.5 && walkers_->dimension() > 0 && !std::exchange(is_retuned_, true)) {
      sweeps_.retune_scales(scales_);
      begin(timer);
      return true;
    }
    // One branch among many may be far from its stand-in, and that shows only now.
    if (convergence_.ess < of_watched_.ess / 4 && walkers_->branches() != nullptr) {
      sweeps_.give_up_branches(structure_);
      sweeps_.retune_effects();
      begin(timer);
      return true;
    }
    // What R-hat exceeds 1 by falls as the length of the chains grows.
    const double lack = std::max(least_ess / convergence_.ess, (r_hat - 1) / (most_r_hat - 1));
    const std::size_t most = most_sweeps_a_draw * thinned_draws / thinning_;
    if (!settings_.draws) {
      if (count() >= most) return false;
      draw_until(std::min(static_cast<std::size_t>(std::clamp(lack, 1.08, 2.0) * count()), most), timer);
      return true;
    }
    if (2 * thinning_ > most_sweeps_a_draw) return false;
    thinning_ *= 2;
    begin(timer);
    return true;
  }

  std::optional<Diagnostic> doubt_about_effects() const {
    constexpr double split = 1.05;
    if (!(convergence_.r_hat > split) || convergence_.r_hat == of_watched_.r_hat) return std::nullopt;
    std::size_t element = convergence_.most_split;
    auto unknown = part_.unknowns.begin();
    for (; element >= unknown->node.size(); ++unknown) element -= unknown->node.size();
    return Diagnostic{fmt::format("the chains disagree about `{}` (R-hat is {:.3g})", unknown->element_name(element),
                                  *convergence_.r_hat),
                      is_cut_short_ ? "the run was cut short: raise `draws` or `time_limit`"
                                    : "its posterior may have several modes, or no finite integral",
                      unknown->span};
  }

  void judge(const Timer& timer) {
    assess();
    is_cut_short_ = timer.expired() || first_count() < thinned_draws;
    doubt_ = mcmc::doubt_about(of_watched_, kept_->watched(), outline(), transitions_, is_cut_short_);
    if (!doubt_) doubt_ = doubt_about_effects();
    if (!doubt_ && !(least_pivot_share_ > lost_in_rounding)) doubt_ = lost_to_rounding(part_);
  }

  Part part_;
  Settings settings_;
  Key seed_;
  Structure structure_;
  std::unique_ptr<Walkers> walkers_;
  Sweeps sweeps_;
  Program values_;
  TimeBudget budget_;
  std::size_t chains_ = mcmc::chain_count(settings_), thinning_ = 1, cures_ = 0;
  Walkers::State start_;
  bool is_at_end_ = true;  // the walkers are at the last draw, which an interrupted replay may not leave them
  bool has_run_ = false, is_retuned_ = false;

  std::optional<KeptDraws> kept_;
  std::vector<double> scales_, log_weights_;  // a row for each draw; a weight is against the proposals
  std::vector<mcmc::Transition> transitions_;
  double least_pivot_share_ = 1;
  mcmc::Convergence of_watched_, convergence_;
  double persistence_ = 0;
  bool is_assessed_ = false, is_cut_short_ = false;
  std::optional<Diagnostic> doubt_;
};

}  // namespace

SamplerClaim thinned_chains(const SamplerRequest& request, Structure structure, std::unique_ptr<Walkers> walkers) {
  auto chains = std::make_shared<ThinnedChains>(request, std::move(structure), std::move(walkers));
  if (const std::optional<Refusal> failure = chains->run(request.forced)) return *failure;
  return chains;
}

}  // namespace bmod::latent
