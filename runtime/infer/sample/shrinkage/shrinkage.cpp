#include "runtime/infer/sample/shrinkage/shrinkage.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/reduce/conjugate.hpp"
#include "runtime/infer/reduce/enumeration.hpp"
#include "runtime/infer/reduce/unmixing.hpp"
#include "runtime/infer/sample/mcmc/own_chains.hpp"
#include "runtime/infer/sample/shrinkage/column_sweep.hpp"

namespace bmod {
namespace shrinkage {
namespace {

std::vector<Expr> with_noise(const Regression& regression) {
  std::vector<Expr> inputs = regression.state();
  inputs.push_back(regression.noise);
  return inputs;
}

// A chain to each lane. The shared unknowns take Metropolis steps, each of which factors the covariance afresh.
class Chains {
 public:
  Chains(Regression regression, std::size_t count, Key seed, std::size_t threads)
      : regression_(std::move(regression)),
        count_(count),
        rng_(seed),
        height_(regression_.state(), std::array{regression_.log_density}, threads),
        solve_(with_noise(regression_),
               std::array{regression_.log_density, regression_.precision, regression_.pull, regression_.values},
               threads),
        sweep_(regression_),
        width_(height_.input_size()),
        steps_(regression_.shared.size(), 1.0),
        directions_(steps_.size() * steps_.size()) {
    for (std::size_t i = 0; i < steps_.size(); ++i) directions_[i * (steps_.size() + 1)] = 1;
    if (regression_.weights) of_weights_.emplace(with_noise(regression_), std::array{regression_.of_weights}, threads);
  }

  bool has_continuous_locals() const {
    return std::ranges::any_of(regression_.locals, [](const Local& local) { return local.values.empty(); });
  }

  // False if some chain finds no state with a density.
  bool start() {
    constexpr int most_tries = 100;
    heights_.fill(-infinity);
    for (int attempt = 0; attempt < most_tries && !std::ranges::all_of(heights_, is_possible); ++attempt) {
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        if (!is_possible(heights_[lane])) scatter(lane, 2 + attempt / 4.0);
      }
      height_.run();
      std::copy_n(height_.output(), lanes, heights_.begin());
    }
    return std::ranges::all_of(heights_, is_possible);
  }

  // One iteration. With `values`, a draw from each chain is appended.
  void advance(double adaptation, std::vector<double>* values) {
    poll_interrupt();
    if (of_weights_) draw_weights();
    std::copy_n(height_.input(), width_ * lanes, solve_.input());
    if (values != nullptr) rng_.fill_normal({solve_.input() + width_ * lanes, regression_.noise.size() * lanes});
    solve_.run();
    std::vector<double> state(width_);
    for (std::size_t lane = 0; lane < count_; ++lane) {
      const double* drawn = sweep_.load(solve_.output() + lanes + lane);
      for (std::size_t i = 0; values != nullptr && i < regression_.values.size(); ++i)
        values->push_back(drawn[i * lanes]);
      for (std::size_t i = 0; i < width_; ++i) state[i] = at(i, lane);
      heights_[lane] = solve_.output()[lane] + sweep_.run(state, rng_);
      for (std::size_t i = 0; i < width_; ++i) at(i, lane) = state[i];
    }
    if (adaptation > 0 || ++iterations_ % checking_period == 0) check_rounding(adaptation == 0);
    for (int round = 0; round < (has_continuous_locals() ? 1 : 2); ++round) {
      for (std::size_t i = 0; i < steps_.size(); ++i) move_shared(i, adaptation);
    }
    for (std::size_t lane = 0; lane < count_ && adaptation > 0; ++lane) {
      for (std::size_t i = 0; i < steps_.size(); ++i) visited_.push_back(at(i, lane));
    }
  }

  // Shared unknowns may lie along a ridge, as a noise and a scale in units of it do. Moves then follow the later half
  // of the warm-up so far.
  void align_moves() {
    const std::size_t d = steps_.size();
    if (d < 2) return;
    const std::optional<Ellipse> shape = Ellipse::fit(std::span(visited_).last(visited_.size() / d / 2 * d), d);
    if (!shape) return;
    directions_ = shape->factor;
    steps_.assign(d, 1.0);
  }

  bool is_spoilt_by_rounding() const { return is_spoilt_; }
  double height() const { return heights_[0]; }

 private:
  static constexpr std::size_t checking_period = 8;
  static bool is_possible(double height) { return std::isfinite(height); }

  double& at(std::size_t i, std::size_t lane) { return height_.input()[i * lanes + lane]; }

  void scatter(std::size_t lane, double reach) {
    std::size_t i = 0;
    for (; i < steps_.size(); ++i) at(i, lane) = reach * (2 * rng_.uniform() - 1);
    for (const Local& local : regression_.locals) {
      for (const std::size_t end = i + local.columns.size(); i < end; ++i)
        at(i, lane) = local.values.empty() ? rng_.normal() : local.values[rng_.below(local.values.size())];
    }
    for (; i < width_; ++i) at(i, lane) = 0.25;
  }

  // Given a draw of the coefficients, which is then dropped.
  void draw_weights() {
    constexpr std::size_t work_of_a_draw = 150;
    const std::size_t n = regression_.weights.size();
    std::copy_n(height_.input(), width_ * lanes, of_weights_->input());
    rng_.fill_normal({of_weights_->input() + width_ * lanes, regression_.noise.size() * lanes});
    of_weights_->run();
    const double *first = of_weights_->output(), *second = first + n * lanes;
    double* weights = &at(width_ - n, 0);
    for (std::size_t k = 0; k < n * lanes; ++k) weights[k] = regression_.draw_weight(rng_, first[k], second[k]);
    count_work(work_of_a_draw * n * lanes);
  }

  // The changes that a sweep has added up should lead to the density of the state that it ends in.
  void check_rounding(bool matters) {
    constexpr double most_drift = 0.01;
    height_.run();
    for (std::size_t lane = 0; lane < count_; ++lane) {
      const double fresh = height_.output()[lane];
      is_spoilt_ = is_spoilt_ || (matters && !(std::abs(fresh - heights_[lane]) < most_drift));
      heights_[lane] = is_possible(fresh) ? fresh : -infinity;
    }
  }

  // Steps of two humps waste none on staying near.
  void move_shared(std::size_t i, double adaptation) {
    constexpr double wanted_acceptance = 0.35;
    const std::size_t d = steps_.size();
    const std::vector<double> before(height_.input(), height_.input() + d * lanes);
    for (std::size_t lane = 0; lane < count_; ++lane) {
      const double step = steps_[i] * ((rng_.bits() >> 63 ? 1 : -1) + 0.4 * rng_.normal());
      for (std::size_t j = i; j < d; ++j) at(j, lane) += step * directions_[j * d + i];
    }
    height_.run();
    double accepted = 0;
    for (std::size_t lane = 0; lane < count_; ++lane) {
      const double height = height_.output()[lane];
      if (is_possible(height) && height > heights_[lane] - rng_.exponential()) {
        heights_[lane] = height;
        ++accepted;
      } else {
        for (std::size_t j = i; j < d; ++j) at(j, lane) = before[j * lanes + lane];
      }
    }
    steps_[i] *= std::exp(adaptation * (accepted / static_cast<double>(count_) - wanted_acceptance));
  }

  Regression regression_;
  std::size_t count_;
  Rng rng_;
  Program height_, solve_;  // the first holds the states
  std::optional<Program> of_weights_;
  ColumnSweep sweep_;
  std::size_t width_;
  std::vector<double> steps_, directions_;  // of the shared unknowns: a column for each move
  std::vector<double> visited_;
  std::array<double, lanes> heights_{};
  std::size_t iterations_ = 0;
  bool is_spoilt_ = false;
};

class ShrinkageSampler : public mcmc::OwnChains {
 public:
  ShrinkageSampler(const SamplerRequest& request, Regression regression)
      : OwnChains(request),
        part_(request.part),
        seed_(request.seed),
        gradient_count_(request.gradient_count),
        chains_(std::move(regression), points_.chains, seed_, settings_.threads) {}

  // False if other chains should have their turn. What is asked may take more draws than this.
  bool run() {
    constexpr std::size_t usual_warmup = 120, most_growth = 16;
    constexpr double settled_r_hat = 1.03;
    if (!chains_.start()) return false;
    const auto timer = budget_.start();
    const WorkBudget budget(settings_.time_limit / 2);
    const std::size_t warmup = settings_.warmup.value_or(usual_warmup);
    for (std::size_t k = 0; k < warmup && !timer.expired(); ++k) {
      if (k == 2 * warmup / 3) chains_.align_moves();
      chains_.advance(2 / std::sqrt(1 + k / 4.0), nullptr);
    }
    draw_until(settings_.draws.value_or(default_draws), timer);
    while (convergence_.r_hat > settled_r_hat && !settings_.draws && !chains_.is_spoilt_by_rounding() &&
           points_.count < most_growth * default_draws && !budget.is_spent() && !timer.expired())
      draw_until(2 * points_.count, timer);
    return !doubt_ || timer.expired() || (settings_.draws && !chains_.is_spoilt_by_rounding());
  }

  std::optional<Diagnostic> doubt() const override { return doubt_; }
  double typical_log_density() override { return chains_.height(); }

  // A bridge needs the coordinates of chains that follow the gradient.
  Estimates log_evidence() override {
    const SamplerClaim other = claim_mcmc({part_, settings_, seed_, gradient_count_});
    if (const auto* sampler = std::get_if<std::shared_ptr<Sampler>>(&other)) return (*sampler)->log_evidence();
    // A few switches can be summed over, at a cost that only this question bears.
    if (const Reduction unmixed = unmix_priors(part_); unmixed.removed_any()) {
      const Reduction summed = enumerate(collapse_conjugate(unmixed.rest).rest);
      const SamplerClaim few =
          summed.removed_any() ? claim_importance({summed.rest, settings_, seed_, gradient_count_, true}) : Refusal{};
      if (const auto* sampler = std::get_if<std::shared_ptr<Sampler>>(&few)) return (*sampler)->log_evidence();
    }
    throw Error("the evidence of {} cannot be estimated from Markov chains: there are point masses", part_.names())
        .hint("compare the models by `loo`, or by the chances that coefficients are 0");
  }

  std::string remark() const override {
    return "Each coefficient has a scale or a switch of its own. Those take Gibbs steps with all the coefficients "
           "integrated out, and each draw of the coefficients is exact.";
  }

 private:
  void draw_until(std::size_t count, const TimeBudget::Timer& timer) override {
    do {
      chains_.advance(0, &points_.values);
    } while ((points_.count += points_.chains) < count && !timer.expired_at(points_.count, count));
    if (settings_.draws) points_.count = std::min(points_.count, count);
    points_.values.resize(points_.count * points_.width());
    Run::current().deadline.allow_summing_up();
    convergence_ = mcmc::assess(part_, points_, {});
    doubt_ = chains_.is_spoilt_by_rounding()
                 ? Diagnostic{fmt::format("rounding hides some combination of {}", part_.names()),
                              "centre and scale the predictors, or firm up the priors"}
                 : mcmc::doubt_about(convergence_, part_, points_, {}, true);
  }

  Part part_;
  Key seed_;
  std::size_t& gradient_count_;
  Chains chains_;
  std::optional<Diagnostic> doubt_;
};

}  // namespace
}  // namespace shrinkage

SamplerClaim claim_shrinkage(const SamplerRequest& request) {
  if (request.settings.chains.value_or(lanes) > lanes) return Refusal{};
  std::optional<shrinkage::Regression> regression = shrinkage::find_regression(request.part);
  if (!regression) return Refusal{};
  auto sampler = std::make_shared<shrinkage::ShrinkageSampler>(request, std::move(*regression));
  if (sampler->run()) return sampler;
  const std::optional<Diagnostic> doubt = sampler->doubt();
  return Refusal{doubt ? "with the coefficients integrated out, " + doubt->message : "", {}};
}

}  // namespace bmod
