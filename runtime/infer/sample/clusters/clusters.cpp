#include "runtime/infer/sample/clusters/clusters.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/sample/clusters/evidence.hpp"
#include "runtime/infer/sample/mcmc/own_chains.hpp"
#include "runtime/infer/sample/smc/patchwork.hpp"

namespace bmod {
namespace clusters {
namespace {

class ClusterSampler : public mcmc::OwnChains {
 public:
  ClusterSampler(const SamplerRequest& request, Structure structure)
      : OwnChains(request),
        part_(request.part),
        seed_(request.seed),
        gradient_count_(request.gradient_count),
        tools_(std::move(structure)),
        values_(std::array{tools_.structure.free, tools_.structure.means, tools_.structure.shares},
                std::array{tools_.structure.values}),
        summaries_{.nodes = {Expr::unknown(seed_, 4)}, .chains = points_.chains} {}

  // Why other chains should have their turn, if they should.
  std::optional<std::string> run() {
    constexpr std::size_t usual_warmup = 60, most_growth = 64;
    if (!std::ranges::all_of(tools_.tables, &ScaleTable::holds_prior)) return "";
    for (std::size_t k = 0; k < points_.chains; ++k)
      walkers_.emplace_back(tools_, tools_.structure.data, 1 + k % tools_.structure.components, combine(seed_, k));
    if (!std::ranges::all_of(walkers_, &Walker::has_density)) return "";
    const auto timer = budget_.start();
    const WorkBudget budget(settings_.time_limit / 4);
    std::vector<double> unwanted;
    for (std::size_t k = 0; k < settings_.warmup.value_or(usual_warmup) && !timer.expired(); ++k) {
      for (Walker& walker : walkers_) walker.advance(1 / std::sqrt(1 + k / 4.0), unwanted);
      unwanted.clear();
    }
    draw_until(settings_.draws.value_or(default_draws), timer);
    while (!convergence_.has_mixed() && !settings_.draws && !has_collapsed_ && !budget.is_spent() && !timer.expired() &&
           points_.count < most_growth * default_draws) {
      const double growth = std::clamp(1.2 * least_ess / convergence_.ess, 1.5, 3.0);
      draw_until(static_cast<std::size_t>(growth * static_cast<double>(points_.count)), timer);
    }
    if (!has_collapsed_ && (convergence_.has_mixed() || settings_.draws || timer.expired())) return std::nullopt;
    return has_collapsed_ ? "a component shrank onto equal values" : "chains that split and merge groups did not mix";
  }

  bool regroups() const override { return true; }
  double typical_log_density() override { return summaries_.values[0]; }

  std::optional<Diagnostic> doubt() const override {
    if (!has_collapsed_) return std::nullopt;
    return Diagnostic{"a component of the mixture can shrink without end onto equal values",
                      "give its scale a prior that keeps it from 0, such as a LogNormal", part_.terms.back().span};
  }

  Estimates log_evidence() override {
    constexpr std::size_t most_rows = 500;
    if (evidence_) return *evidence_;
    const Key seed = combine(seed_, key_of("evidence"));
    if (tools_.structure.data.size() <= most_rows) return *(evidence_ = log_evidence_by_rows(tools_, seed));
    const SamplerClaim claim = claim_patchwork({part_, settings_, seed, gradient_count_});
    if (const auto* patched = std::get_if<std::shared_ptr<Sampler>>(&claim))
      return *(evidence_ = (*patched)->log_evidence());
    throw Error("the evidence of this mixture cannot be estimated on more than {} rows", most_rows)
        .hint("compare the models by `loo`");
  }

  std::string remark() const override {
    return "The rows fall into Normal groups. The chains label each row, and split, merge and swap whole groups with "
           "their means and weights integrated out.";
  }

 private:
  void draw_until(std::size_t count, const TimeBudget::Timer& timer) override {
    std::vector<double> draws;
    const std::size_t before = summaries_.count;
    do {
      for (Walker& walker : walkers_) {
        walker.advance(0, draws);
        append_row(summaries_.values, walker.summary());
        has_collapsed_ = has_collapsed_ || walker.has_collapsed();
      }
    } while ((summaries_.count += points_.chains) < count && !timer.expired_at(summaries_.count, count));
    append_row(points_.values, values_.evaluate(draws, summaries_.count - before));
    points_.count = settings_.draws ? std::min(summaries_.count, count) : summaries_.count;
    points_.values.resize(points_.count * points_.width());
    Run::current().deadline.allow_summing_up();
    // Swaps make every coordinate look well mixed, so what they do not change is judged too.
    convergence_ = mcmc::assess(part_, points_, {});
    const mcmc::Convergence of_groups = mcmc::assess({}, summaries_, {});
    convergence_.ess = std::min(convergence_.ess, of_groups.ess);
    convergence_.r_hat = std::max(convergence_.r_hat, of_groups.r_hat);
  }

  Part part_;
  Key seed_;
  std::size_t& gradient_count_;
  Tools tools_;
  Program values_;
  std::vector<Walker> walkers_;
  Points summaries_;
  std::optional<Estimates> evidence_;
  bool has_collapsed_ = false;
};

bool has_many(std::size_t components, std::size_t rows) { return components >= 4 && rows <= 1000; }

SamplerClaim claim(const SamplerRequest& request, IsWanted is_wanted) {
  std::optional<Structure> structure =
      request.declared != nullptr ? find_structure(*request.declared, request.part, is_wanted) : std::nullopt;
  if (!structure) return Refusal{};
  auto sampler = std::make_shared<ClusterSampler>(request, std::move(*structure));
  if (std::optional<std::string> failure = sampler->run()) return Refusal{std::move(*failure), {}};
  return sampler;
}

}  // namespace
}  // namespace clusters

SamplerClaim claim_many_clusters(const SamplerRequest& request) { return clusters::claim(request, clusters::has_many); }

// Two parts on many rows are seldom empty, and chains on their parameters are then far quicker.
SamplerClaim claim_few_clusters(const SamplerRequest& request) {
  return clusters::claim(request, [](std::size_t components, std::size_t rows) {
    constexpr std::size_t most_rows_for_two = 300;
    return !clusters::has_many(components, rows) && (components > 2 || rows <= most_rows_for_two);
  });
}

}  // namespace bmod
