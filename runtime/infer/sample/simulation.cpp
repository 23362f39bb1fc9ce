// Drawing from the priors, then keeping the draws that meet the events, or weighting them by the likelihood.
#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/budget.hpp"
#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/sample/sampler.hpp"

namespace bmod {
namespace {

class PriorSampler : public Sampler {
 public:
  PriorSampler(const SamplerRequest& request, bool weighted)
      : part_(request.part),
        rng_(request.seed),
        weighted_(weighted),
        fixed_(request.settings.draws.has_value()),
        points_{.nodes = part_.nodes()} {
    for (const Term& term : part_.terms) log_weight_ = log_weight_ + sum(term.log_density());
  }

  const Points& points() const override { return points_; }

  Diagnostics diagnostics() const override {
    if (!weighted_) return {.draws = points_.count, .ess = static_cast<double>(points_.count)};
    return {.draws = points_.count, .ess = smoothed_.ess, .pareto_k = smoothed_.pareto_k};
  }

  std::optional<Diagnostic> doubt() const override {
    if (!weighted_ || smoothed_.pareto_k < most_pareto_k) return std::nullopt;
    return Diagnostic{fmt::format("few draws from the prior of {} fit the data (Pareto k is {:.2f})", part_.names(),
                                  smoothed_.pareto_k),
                      "narrow the priors to where the data point"};
  }

  bool extend(std::size_t count) override {
    const std::size_t before = points_.count;
    if (!fixed_) collect(count);
    return points_.count > before;
  }

  Estimates log_evidence() override {
    const Expr logs(log_weights_);
    const double total = logsumexp(logs).value(), tried = static_cast<double>(tried_);
    const double squares = std::exp(logsumexp(2 * logs).value() - 2 * total);
    // Equal weights may still have missed a draw's worth of mass.
    Estimates evidence{
        {total - std::log(tried)}, {std::sqrt(std::max(1 / (tried * tried), squares - 1 / tried))}, doubt()};
    // The best few values that were drawn may be far from the best there are, and ties hide that from Pareto's k.
    if (constexpr double least_worth = 20; weighted_ && !evidence.doubt && squares * least_worth > 1) {
      evidence.doubt = {fmt::format("a few draws from the prior of {} carry all the evidence", part_.names()),
                        "narrow the priors to where the data point"};
    }
    return evidence;
  }

  // Draws until `count` are kept, or `most_tries` have been made.
  void collect(std::size_t count, double most_tries = infinity) {
    count = std::min(count, most_points(points_.width()));
    const std::size_t largest_batch = std::clamp<std::size_t>((1 << 20) / (points_.width() + 1), 64, 1 << 14);
    const auto timer = budget_.start();
    while (points_.count < count && static_cast<double>(tried_) < most_tries &&
           (tried_ == 0 || !timer.expired_at(points_.count, count))) {
      const std::size_t wanted = (count - points_.count) * (tried_ + 1) / (points_.count + 1);
      draw_batch(std::clamp<std::size_t>(wanted, 64, std::min(largest_batch, tried_ + 256)), count);
    }
    if (!weighted_ || points_.count == 0) return;
    smoothed_ = smooth_weights(log_weights_);
    points_.weights = smoothed_.weights;
  }

 private:
  void draw_batch(std::size_t size, std::size_t count) {
    Points batch{.count = size};
    draw_forward(part_.unknowns, batch, rng_);
    const std::vector<double> log_weights = values_at(log_weight_, batch);
    const std::size_t width = batch.width();
    for (std::size_t row = 0; row < size && points_.count < count; ++row) {
      ++tried_;
      if (!(log_weights[row] > -infinity)) continue;
      points_.values.insert(points_.values.end(), batch.values.data() + row * width,
                            batch.values.data() + (row + 1) * width);
      log_weights_.push_back(log_weights[row]);
      ++points_.count;
    }
  }

  Part part_;
  Expr log_weight_ = 0.0;
  Rng rng_;
  bool weighted_, fixed_;
  TimeBudget budget_;
  std::size_t tried_ = 0;
  Points points_;
  std::vector<double> log_weights_;  // of the points that were kept
  SmoothedWeights smoothed_;
};

SamplerClaim claim_prior_sampler(const SamplerRequest& request, bool weighted) {
  const Part& part = request.part;
  for (const Unknown& unknown : part.unknowns) {
    if (unknown.prior.is_normalised()) continue;
    return Refusal{fmt::format("the prior of `{}` is not normalised, so it cannot be drawn from", unknown.name),
                   unknown.span};
  }
  auto sampler = std::make_shared<PriorSampler>(request, weighted);
  const Span place = part.terms.empty() ? Span() : part.terms.back().span;
  const bool has_rivals =
      !request.forced && !weighted &&
      std::all_of(part.unknowns.begin(), part.unknowns.end(), [](const Unknown& u) { return u.prior.has_density(); });
  // A pilot shows whether the events are met often enough.
  constexpr std::size_t pilot_hits = 20;
  const double pilot_tries = has_rivals ? 2e4 : 5e6;
  const std::size_t count = request.settings.draws.value_or(default_draws);
  sampler->collect(std::min(count, pilot_hits), pilot_tries);
  if (has_rivals && sampler->points().count < std::min(count, pilot_hits)) {
    return Refusal{"fewer than one draw in a thousand meets what was observed", place};
  }
  if (sampler->points().count == 0) {
    if (Deadline& deadline = Run::current().deadline; deadline.is_up()) deadline.fail();
    for (const Unknown& unknown : part.unknowns) {
      if (unknown.role != Unknown::Role::internal || unknown.prior.has_density()) continue;
      throw Error("the simulator `{}` never gave what was observed: it is impossible, or too rare to simulate",
                  unknown.prior.name())
          .hint(
              "a simulator has no density, so its draws must match exactly; if they are continuous, declare "
              "`x ~ {}(...)` and observe an event, such as abs(x - 1) < 0.1",
              unknown.prior.name())
          .at(unknown.span);
    }
    throw Error("no draw of {} met what was observed: it is impossible, or too rare to simulate", part.names())
        .at(place);
  }
  sampler->collect(count);
  return sampler;
}

}  // namespace

SamplerClaim claim_simulation(const SamplerRequest& request) {
  for (const Term& term : request.part.terms) {
    const std::vector<Expr> expressions = term.expressions();
    if (term.kind == Term::Kind::event ||
        std::all_of(expressions.begin(), expressions.end(), std::mem_fn(&Expr::known)))
      continue;
    return Refusal{term.kind == Term::Kind::observation ? fmt::format("`{}` has a likelihood", term.name)
                                                        : "a factor weights the draws",
                   term.span};
  }
  return claim_prior_sampler(request, false);
}

SamplerClaim claim_weighting(const SamplerRequest& request) { return claim_prior_sampler(request, true); }

}  // namespace bmod
