#include "runtime/infer/sample/smc/patchwork.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/infer/forward.hpp"
#include "runtime/infer/optimise/basins.hpp"
#include "runtime/infer/sample/mcmc/own_chains.hpp"
#include "runtime/infer/sample/proposal.hpp"
#include "runtime/infer/sample/smc/population.hpp"
#include "runtime/infer/sample/smc/relabelling.hpp"
#include "runtime/infer/sample/smc/stand_ins.hpp"

namespace bmod {
namespace {

constexpr double most_size = 1e100;

bool is_extreme(double x) { return !(std::abs(x) > 1 / most_size && std::abs(x) < most_size); }

// The numbers of an empty part lie all over their priors, and the likelihood is the same if they are brought in.
bool are_extremes_idle(const Expr& log_likelihood, const Points& points) {
  const auto log_likelihoods_within = [&](double size) {
    Points tamed = points;
    for (double& x : tamed.values) x = is_extreme(x) ? std::copysign(std::clamp(std::abs(x), 1 / size, size), x) : x;
    return values_at(log_likelihood, tamed);
  };
  return std::ranges::equal(log_likelihoods_within(most_size), log_likelihoods_within(std::sqrt(most_size)),
                            [](double a, double b) { return std::abs(a - b) < 1e-6; });
}

class PatchworkSampler : public mcmc::OwnChains {
 public:
  explicit PatchworkSampler(const SamplerRequest& request)
      : OwnChains(request),
        part_(request.part),
        rng_(request.seed),
        relabelling_(Relabelling::of(request.part, rng_)),
        path_(with_drawable_priors(relabelling_               ? relabelling_->in_one_order(request.part)
                                   : has_summed_labels(part_) ? with_gaps_on_real_line(part_)
                                                              : part_,
                                   rng_),
              settings_.threads),
        dimension_(path_.width()),
        population_(path_, particles(), 100 * particles(), rng_.bits()) {}

  // What went wrong, if anything.
  std::optional<std::string> run(const Basins* basins) {
    constexpr std::size_t most_growth = 32;
    const auto timer = budget_.start();
    const WorkBudget budget(settings_.time_limit / 2);
    const auto must_stop = [&] { return budget.is_spent() || timer.expired(); };
    has_shelves_ = basins != nullptr;
    const bool has_started = has_shelves_ ? start_in(*basins) : population_.size() > 0 && temper(must_stop);
    if (!has_started || !settle_patches(must_stop)) return "tempering did not find the shape of the posterior";
    population_.thin_to(points_.chains);
    draw_until(settings_.draws.value_or(default_draws), timer);
    while (!convergence_.has_mixed() && !settings_.draws && points_.count < most_growth * default_draws && !must_stop())
      draw_until(2 * points_.count, timer);
    if (!convergence_.has_mixed()) return "chains that leap among patches of the posterior did not mix either";
    if (std::ranges::any_of(points_.values, is_extreme) &&
        !(has_shelves_ && are_extremes_idle(part_.log_likelihood(), points_)))
      return "the draws come near the limits of a double";
    return std::nullopt;
  }

  std::optional<Diagnostic> doubt() const override { return std::nullopt; }

  // The proposals of the leaps are an importance sample.
  Estimates log_evidence() override {
    const WeightedDraws leaps{.log_ratios = log_ratios_, .smoothed = smooth_weights(log_ratios_)};
    Estimates evidence = leaps.log_evidence();
    if (relabelling_) evidence.values[0] += relabelling_->log_copies();
    if (!(leaps.smoothed.pareto_k < most_pareto_k)) {
      evidence.doubt = {fmt::format("a few draws of {} carry most of the evidence", path_.part.names()),
                        "compare the models by `loo`"};
    }
    return evidence;
  }

  std::string remark() const override {
    return fmt::format("{} the shape of the posterior, and chains leap among {} patches that cover it.",
                       has_shelves_ ? "A search with each part of the mixture empty in turn found" : "Tempering found",
                       patches_->size());
  }

 private:
  std::size_t particles() const { return std::max<std::size_t>(1024, 256 * dimension_); }

  // Tempering would keep to the broadest of them. While it is cheap it has a say too, since it finds the ground
  // between.
  bool start_in(const Basins& basins) {
    constexpr std::size_t patches_each = 3;
    constexpr double negligible = 1e-6, least_weight = 0.1;
    constexpr double tempered_weight = 1;
    const WorkBudget brief(std::min(1.5, settings_.time_limit / 8));
    const bool is_tempered = population_.size() > 0 && temper([&] { return brief.is_spent(); });
    if (!is_tempered) patches_.reset();
    double total = is_tempered ? tempered_weight : 0, blended = total;
    const auto weight_of = [&](std::size_t k) {
      return basins.share(k) < negligible ? 0 : basins.share(k) + least_weight;
    };
    for (std::size_t k = 0; k < basins.size(); ++k) total += weight_of(k);
    std::vector<double> all;
    const auto keep = [&](double weight) {
      population_.thin_to(static_cast<std::size_t>(weight / total * static_cast<double>(particles())) + 1);
      append_row(all, population_.rows());
    };
    if (is_tempered) keep(tempered_weight);
    for (std::size_t k = 0; k < basins.size(); ++k) {
      if (weight_of(k) == 0) continue;
      Points points = constrained_points(part_, Unconstrained(part_), basins.draw(k, particles() / 2, rng_));
      points.nodes = path_.part.nodes();
      if (relabelling_) relabelling_->put_in_order(points);
      population_.arrive_at(free_rows(path_.part, points));
      const Patches own(population_.rows(), dimension_, patches_each, rng_);
      if (own.size() == 0) continue;
      blended += weight_of(k);
      patches_ ? patches_->blend(own, weight_of(k) / blended) : (void)patches_.emplace(own);
      keep(weight_of(k));
    }
    if (!patches_) return false;
    wider_ = patches_;
    population_.arrive_at(all);
    return true;
  }

  bool temper(const std::function<bool()>& must_stop) {
    constexpr std::size_t most_stages = 300, most_patches = 16;
    constexpr int sweeps = 3;
    for (std::size_t stage = 0; !population_.has_arrived(); ++stage) {
      if (stage == most_stages || must_stop()) return false;
      population_.temper();
      patches_.emplace(population_.rows(), dimension_, most_patches, rng_);
      if (patches_->size() == 0) return false;
      if (population_.power() < 0.5 || !wider_) wider_ = patches_;
      for (int sweep = 0; sweep < sweeps; ++sweep) population_.move_among(*patches_);
    }
    return true;
  }

  // Each round fits more patches to more points. Those of a flatter density keep the tails covered.
  bool settle_patches(const std::function<bool()>& must_stop) {
    constexpr std::size_t most_patches = 40;
    constexpr int rounds = 3, sweeps = 6;
    constexpr double wider_share = 0.15;
    double acceptance = 0;
    for (int round = 0; round < rounds; ++round) {
      std::vector<double> rows;
      for (int sweep = 0; sweep < sweeps; ++sweep) {
        acceptance = population_.move_among(*patches_);
        append_row(rows, population_.rows());
      }
      patches_.emplace(rows, dimension_, most_patches, rng_);
      if (patches_->size() == 0 || must_stop()) return false;
      patches_->blend(*wider_, wider_share);
    }
    moves_a_draw_ = static_cast<int>(std::clamp(std::ceil(1.2 / acceptance), 2.0, 16.0));
    return true;
  }

  void draw_until(std::size_t count, const TimeBudget::Timer& timer) override {
    std::vector<double> rows;
    std::size_t drawn = points_.count;
    do {
      for (int move = 0; move < moves_a_draw_; ++move) population_.move_among(*patches_, &log_ratios_);
      append_row(rows, population_.rows());
    } while ((drawn += points_.chains) < count && !timer.expired_at(drawn, count));
    Points added = constrained_points(path_.part, path_.space, rows);
    append_row(as_sampled_, added.values);
    if (relabelling_) relabelling_->shuffle(added, rng_);
    append_row(points_.values, added.values);
    points_.count = settings_.draws ? std::min(drawn, count) : drawn;
    points_.values.resize(points_.count * points_.width());
    as_sampled_.resize(points_.values.size());
    convergence_ = mcmc::assess(path_.part, {path_.part.nodes(), points_.count, as_sampled_, {}, points_.chains}, {});
  }

  Part part_;
  Rng rng_;
  std::optional<Relabelling> relabelling_;
  Tempering path_;
  std::size_t dimension_;
  Population population_;
  std::optional<Patches> patches_, wider_;
  bool has_shelves_ = false;
  int moves_a_draw_ = 1;
  std::vector<double> as_sampled_;  // the points before they are shuffled, which would hide how slowly they mix
  std::vector<double> log_ratios_;
};

std::optional<Basins> basins_with_shelves(const SamplerRequest& request, const Unconstrained& space,
                                          const Surface& surface) {
  constexpr double least_share = 1e-4;
  const Part& part = request.part;
  if (!has_summed_labels(part) || std::ranges::none_of(part.unknowns, has_prior_quantiles)) return std::nullopt;
  Rng rng(combine(request.seed, key_of("basins")));
  const SearchLimits limits{.evaluations = 300, .seconds = request.settings.time_limit / 8};
  std::optional<Basins> basins(std::in_place, part, space, surface);
  basins->add_from(
      find_all_modes({part, space, surface}, scattered_starts(part, space, surface, 2 * lanes, rng), limits, rng)
          .modes);
  if (!(basins->share_of_shelves() > least_share)) basins.reset();
  return basins;
}

SamplerClaim claim_by_patches(const SamplerRequest& request, bool may_temper) {
  const Part& part = request.part;
  const auto is_smooth = [](const Unknown& u) { return u.prior.has_density() && u.prior.support().is_continuous(); };
  if (!std::ranges::all_of(part.unknowns, is_smooth)) return Refusal{};
  const Unconstrained space(part);
  const std::size_t dimension = space.free.size();
  if (dimension == 0 || dimension > most_patchwork_dimensions_of(part)) return Refusal{};
  const Surface surface = surface_of(space.free, space.log_density(), request.gradient_count, request.settings.threads);
  const std::optional<Basins> basins = basins_with_shelves(request, space, surface);
  if (!basins && (!may_temper || dimension > most_patchwork_dimensions)) return Refusal{};
  auto sampler = std::make_shared<PatchworkSampler>(request);
  if (std::optional<std::string> failure = sampler->run(basins ? &*basins : nullptr))
    return Refusal{std::move(*failure), {}};
  if (const std::optional<Diagnostic> lost = find_lost_mode(request, *sampler)) return Refusal{lost->message, {}};
  return sampler;
}

}  // namespace

std::size_t most_patchwork_dimensions_of(const Part& part) {
  return most_patchwork_dimensions + (has_summed_labels(part) ? 8 : 0);
}

SamplerClaim claim_patchwork(const SamplerRequest& request) { return claim_by_patches(request, true); }

SamplerClaim claim_shelves(const SamplerRequest& request) {
  return has_summed_labels(request.part) ? claim_by_patches(request, false) : Refusal{};
}

}  // namespace bmod
