// Tempered sequential Monte Carlo. Independent runs stand as chains, so that their disagreement shows in every error.
#include <algorithm>
#include <cmath>

#include "runtime/infer/budget.hpp"
#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/infer/diagnose/series.hpp"
#include "runtime/infer/sample/sampler.hpp"
#include "runtime/infer/sample/smc/population.hpp"

namespace bmod {
namespace {

constexpr std::size_t least_particles = 32;
constexpr std::size_t tries_for_each = 2000;  // draws from the priors for each particle

struct Stage {
  double power;
  std::size_t sweeps;
};

// Stages that are fitted to the particles themselves bias the evidence, so a run follows those of the run before.
std::vector<Stage> temper_to_posterior(Population& population, std::span<const Stage> plan,
                                       const std::function<bool()>& must_stop) {
  constexpr std::size_t most_stages = 1000;
  if (population.is_heaped()) population.move(must_stop);
  std::vector<Stage> taken;
  while (taken.size() < most_stages && !population.has_arrived() && !must_stop()) {
    const auto next = std::ranges::upper_bound(plan, population.power(), {}, &Stage::power);
    population.temper(next == plan.end() ? std::nullopt : std::optional(next->power));
    const bool is_as_planned = next != plan.end() && next->power == population.power();
    taken.push_back({population.power(), population.move(must_stop, is_as_planned ? next->sweeps : 0)});
  }
  return taken;
}

class SmcSampler : public Sampler {
 public:
  explicit SmcSampler(const SamplerRequest& request)
      : path_(request.part, request.settings.threads),
        seed_(request.seed),
        wanted_(request.settings.draws),
        runs_(std::max<std::size_t>(request.settings.chains.value_or(8), 4)) {}

  const Points& points() const override { return points_; }
  Diagnostics diagnostics() const override { return diagnostics_; }

  std::optional<Diagnostic> doubt() const override {
    const std::string names = path_.part.names();
    if (!has_arrived_) {
      return Diagnostic{fmt::format("tempering did not get from the prior of {} to the posterior", names),
                        "raise `time_limit`, or check that the posterior is proper"};
    }
    if (has_lost_mass()) {
      return Diagnostic{fmt::format("some of the posterior of {} is too near 0 or infinity to be drawn", names),
                        "a prior such as Gamma(0.001, 0.001) puts half its mass below 1e-300; choose a firmer one"};
    }
    const std::string hint = "the posterior may have narrow modes, or be improper; raise `draws` or `time_limit`";
    if (diagnostics_.r_hat.value_or(1) > most_r_hat) {
      return Diagnostic{
          fmt::format("independent runs disagree about `{}` (R-hat is {:.3f})", worst_, *diagnostics_.r_hat), hint};
    }
    if (evidence_error() <= most_evidence_error) return std::nullopt;
    return Diagnostic{fmt::format("independent runs disagree about how much mass the posterior of {} has", names),
                      hint};
  }

  bool extend(std::size_t count) override {
    count = std::min(count, most_points(2 * path_.part.size()));
    // Runs much smaller than those before would add more bias than they remove noise.
    return !wanted_ && has_arrived_ && count > points_.count &&
           add_runs(std::max(count - points_.count, points_.count / 2));
  }

  // Runs over a level likelihood agree exactly, though all may have missed a few draws' worth of mass.
  Estimates log_evidence() override {
    const double unseen = 4 / static_cast<double>(points_.count);
    // A narrow peak that appears late leaves most runs short of it. The leaps are an importance sample that has it.
    const double by_runs = log_mean_exp(log_evidences_), by_leaps = leaps_.empty() ? by_runs : log_mean_exp(leaps_);
    const bool are_leaps_even = !leaps_.empty() && smooth_weights(leaps_).pareto_k < 0.5;
    const double error = std::max(evidence_error(), unseen), gap = by_leaps - by_runs;
    if (are_leaps_even && gap > 2 * error) return {{by_leaps}, {error}, doubt()};
    // Uneven leaps mostly fall short, so only an excess of theirs tells.
    return {{by_runs}, {std::max(error, are_leaps_even ? std::abs(gap) / 3 : gap / 2)}, doubt()};
  }

  bool can_start() {
    return Population(path_, least_particles, least_particles * tries_for_each / 2, seed_).size() == least_particles;
  }

  bool run() {
    constexpr std::size_t most_growth = 64;
    if (!add_runs(wanted_.value_or(default_draws))) return false;
    while (!has_lost_mass() && (doubt() || diagnostics_.ess < least_ess) &&
           points_.count < most_growth * default_draws && extend(4 * points_.count)) {
    }
    return true;
  }

 private:
  static constexpr double most_evidence_error = 0.3;

  // Draws that were lost from the priors matter only if the posterior reaches out to where they were.
  bool has_lost_mass() const {
    const auto is_extreme = [](double x) { return x != 0 && (std::abs(x) < 1e-100 || std::abs(x) > 1e100); };
    return lost_share_ > 0 && std::ranges::any_of(points_.values, is_extreme);
  }

  // So few runs may agree by chance: their spread is widened to that of Student's t.
  double evidence_error() const {
    const auto runs = static_cast<double>(runs_);
    return std::sqrt(
        std::max((runs / effective_size(normalised_weights(log_evidences_)) - 1) / (runs - 3), least_variance_));
  }

  // Lengthens each chain by a new run. Runs that are cut short are kept only if there are no others.
  bool add_runs(std::size_t count) {
    const std::size_t each = (count + runs_ - 1) / runs_, particles = std::max(each, least_particles),
                      width = path_.width();
    const auto timer = budget_.start();
    const auto must_stop = [&] { return timer.expired(); };
    std::vector<Population> populations;
    std::vector<Stage> plan;
    for (std::size_t run = 0; run < runs_; ++run) {
      if (timer.expired() && points_.count > 0) return false;
      const std::size_t size = timer.expired() ? least_particles : particles;
      Population& population = populations.emplace_back(path_, size, size * tries_for_each,
                                                        combine(combine(seed_, points_.count), run), must_stop);
      if (population.size() == 0) return false;
      lost_share_ = std::max(lost_share_, population.lost_share());
      plan = temper_to_posterior(population, plan, must_stop);
      if (!population.has_arrived() && points_.count > 0) return false;
      has_arrived_ = has_arrived_ && population.has_arrived();
    }
    if (has_arrived_ && !timer.expired()) share_modes(populations);
    std::vector<double> rows(each * runs_ * width), log_evidences;
    double least_variance = 0;
    for (std::size_t run = 0; run < runs_; ++run) {
      const Population& population = populations[run];
      log_evidences.push_back(population.log_evidence());
      least_variance += population.least_variance() / static_cast<double>(runs_ * runs_);
      for (std::size_t k = 0; k < each; ++k)
        std::ranges::copy(row_of(population.rows(), width, k * population.size() / each),
                          &rows[(k * runs_ + run) * width]);
    }
    keep(rows, log_evidences, least_variance);
    return true;
  }

  // A mode that appears late in the tempering gets too few particles in most runs, and a great many in some. Leaps
  // among patches that cover all the runs give it its weight in each.
  void share_modes(std::span<Population> populations) {
    constexpr std::size_t most_dimensions = 12, most_patches = 12, most_rows = 8000;
    constexpr int rounds = 2, sweeps = 3;
    const std::size_t d = path_.width(), stride = populations.size() * populations[0].size() / most_rows + 1;
    if (!path_.sites().empty() || d > most_dimensions) return;
    Rng rng(combine(combine(seed_, points_.count), key_of("patches")));
    for (int round = 0; round < rounds; ++round) {
      std::vector<double> rows;
      for (const Population& population : populations) {
        for (std::size_t k = 0; k < population.size(); k += stride) append_row(rows, row_of(population.rows(), d, k));
      }
      Patches patches(rows, d, most_patches, rng);
      leaps_.clear();
      for (Population& population : populations) {
        for (int sweep = 0; sweep < sweeps && patches.size() > 0; ++sweep) population.move_among(patches, &leaps_);
      }
    }
  }

  void keep(std::span<const double> rows, std::span<const double> log_evidences, double least_variance) {
    const Points added = constrained_points(path_.part, path_.space, rows);
    const double share = static_cast<double>(added.count) / static_cast<double>(added.count + points_.count);
    least_variance_ = std::pow(1 - share, 2) * least_variance_ + share * share * least_variance;
    log_evidences_.resize(runs_, -infinity);
    for (std::size_t run = 0; run < runs_; ++run) {
      log_evidences_[run] =
          apply(Op::logaddexp, log_evidences_[run] + std::log1p(-share), log_evidences[run] + std::log(share));
    }
    points_.nodes = added.nodes;
    points_.chains = runs_;
    points_.count += added.count;
    points_.values.insert(points_.values.end(), added.values.begin(), added.values.end());
    diagnose();
  }

  void diagnose() {
    diagnostics_ = {.draws = points_.count, .ess = static_cast<double>(points_.count)};
    const std::size_t width = points_.width();
    std::vector<double> values(points_.count);
    for (std::size_t column = 0; const Unknown& unknown : path_.part.unknowns) {
      for (std::size_t i = 0; i < unknown.node.size(); ++i, ++column) {
        for (std::size_t row = 0; row < values.size(); ++row) values[row] = points_.values[row * width + column];
        const Mixing found = mixing({values, {}, runs_});
        diagnostics_.ess = std::min(diagnostics_.ess, found.bulk_ess);
        if (found.r_hat <= diagnostics_.r_hat) continue;
        diagnostics_.r_hat = found.r_hat;
        worst_ = unknown.element_name(i);
      }
    }
  }

  Tempering path_;
  Key seed_;
  std::optional<std::size_t> wanted_;
  std::size_t runs_;
  TimeBudget budget_;
  Points points_;
  std::vector<double> log_evidences_;  // of each chain
  std::vector<double> leaps_;          // the log ratios of the last that were proposed
  double least_variance_ = 0;          // of their mean
  Diagnostics diagnostics_;
  std::string worst_;  // the element with the highest R-hat
  double lost_share_ = 0;
  bool has_arrived_ = true;
};

}  // namespace

SamplerClaim claim_smc(const SamplerRequest& request) {
  const Part& part = request.part;
  for (const Unknown& unknown : part.unknowns) {
    const Support support = unknown.prior.support();
    if (support.is_continuous() || (support.is_discrete() && unknown.prior.is_normalised())) continue;
    return Refusal{fmt::format("the prior of `{}` {}", unknown.name,
                               support.is_discrete() ? "cannot be drawn from" : "has point masses beside a density"),
                   unknown.span};
  }
  auto sampler = std::make_shared<SmcSampler>(request);
  if (sampler->can_start() && sampler->run()) return sampler;
  return Refusal{
      fmt::format("fewer than one draw in a thousand from the prior of {} could have produced what was observed",
                  part.names()),
      part.terms.empty() ? Span() : part.terms.back().span};
}

}  // namespace bmod
