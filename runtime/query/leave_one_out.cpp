// Exact by refitting where a fit is cheap, and otherwise by Pareto-smoothed importance sampling (Vehtari, Gelman and
// Gabry, 2017), with refits for the few points where that fails.
#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/interrupt.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/query/scores.hpp"
#include "runtime/sampling/pareto.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_exact_refits = 300, most_repairs = 20;

class PartScorer {
 public:
  PartScorer(Inference& inference, const Part& part) : inference_(inference), part_(part) {}

  void score(std::size_t term, bool by_refits, std::vector<Expr>& scores, std::vector<Expr>& fitted, double& max_k) {
    constexpr std::size_t most_at_once = 512;
    const Term& observed = part_.terms[term];
    for (std::size_t first = 0; first < observed.dist.count; first += most_at_once) {
      const Index members = consecutive(std::min(most_at_once, observed.dist.count - first), first);
      const Expr densities = only(observed, members).log_density();
      const Points points =
          by_refits || densities.known() ? Points() : Posterior(inference_, densities).sample(densities);
      for (std::size_t k = 0; k < members.size(); ++k) {
        poll_interrupt();
        if (points.count > 0) {
          score_by_draws(term, members[k], points, k, scores, fitted, max_k);
          continue;
        }
        scores.push_back(densities.known() ? element(densities, k) : refitted(term, members[k]));
        fitted.push_back(densities.known() ? element(densities, k) : counted_twice(term, members[k]));
      }
    }
  }

 private:
  static Term only(Term term, const Index& members) {
    term.value = take_rows(term.value, members, term.dist.width);
    term.dist = term.dist.take(members);
    return term;
  }

  Expr whole() {
    if (!whole_) whole_ = log_mass(inference_, part_);
    return whole_;
  }

  Expr refitted(std::size_t term, std::uint32_t member) {
    Part rest = part_;
    Index others = consecutive(rest.terms[term].dist.count);
    others.erase(others.begin() + member);
    rest.terms[term] = only(rest.terms[term], others);
    if (others.empty()) rest.terms.erase(rest.terms.begin() + static_cast<std::ptrdiff_t>(term));
    return whole() - log_mass(inference_, rest);
  }

  Expr counted_twice(std::size_t term, std::uint32_t member) {
    Part more = part_;
    more.terms.push_back(only(part_.terms[term], {member}));
    return log_mass(inference_, more) - whole();
  }

  // The log of the weighted mean of exp(logs), with its error.
  static Expr log_mean(std::span<const double> logs, std::span<const double> weights, std::size_t chains) {
    const double top = *std::ranges::max_element(logs);
    std::vector<double> values;
    for (const double value : logs) values.push_back(std::exp(value - top));
    const Sampled mean = sample_mean({values, weights, chains});
    return Expr(std::vector{top + std::log(mean.value)}, {mean.error / mean.value});
  }

  void score_by_draws(std::size_t term, std::uint32_t member, const Points& points, std::size_t column,
                      std::vector<Expr>& scores, std::vector<Expr>& fitted, double& max_k) {
    std::vector<double> logs, ratios;
    for (std::size_t row = 0; row < points.count; ++row) {
      const double weight = points.weights.empty() ? 1 : points.weights[row];
      logs.push_back(weight > 0 ? points.values[row * points.width() + column] : -infinity);
      ratios.push_back(weight > 0 ? std::log(weight) - logs.back() : -infinity);
    }
    const SmoothedWeights smoothed = smooth_weights(ratios);
    fitted.push_back(log_mean(logs, points.weights, points.chains));
    max_k = std::max(max_k, smoothed.pareto_k);
    const bool failed = !(smoothed.pareto_k < most_pareto_k);
    if (failed && ++repairs_ > most_repairs) {
      cast_doubt(
          inference_,
          {fmt::format(
               "more than {} observations are too influential to be left out by reweighting (Pareto k is above {})",
               most_repairs, most_pareto_k),
           "cross-validate by refitting a model with arguments"});
    }
    scores.push_back(failed && repairs_ <= most_repairs ? refitted(term, member)
                                                        : log_mean(logs, smoothed.weights, points.chains));
  }

  Inference& inference_;
  const Part& part_;
  Expr whole_;
  std::size_t repairs_ = 0;
};

}  // namespace

LeaveOneOut leave_one_out(Inference& inference, const TermChoice& choice) {
  const auto is_scored = [&](const Term& term) { return term.kind == Term::Kind::observation && choice.takes(term); };
  if (std::ranges::none_of(inference.model.terms(), is_scored)) {
    throw Error("{} no observation to leave out",
                choice.name.empty() ? "there is" : fmt::format("`{}` has", choice.name))
        .hint("`observe y ~ ...` comes first");
  }
  if (inference.checking_only) return {0.0, 0.0};
  // Scores are kept in the order of the script, so that those of two models pair up.
  std::unordered_map<Key, std::vector<Expr>> scores_by_term;
  std::vector<Expr> scores, fitted;
  double max_k = 0;
  for (const Part& part : parts_with(inference.model, choice)) {
    std::size_t count = 0;
    for (const Term& term : part.terms) count += is_scored(term) ? term.dist.count : 0;
    const bool by_refits =
        part.unknowns.empty() || (count <= most_exact_refits &&
                                  !inference.planner->fit(part, inference.settings, inference.gradient_count)->sampler);
    PartScorer scorer(inference, part);
    for (std::size_t term = 0; term < part.terms.size(); ++term) {
      if (!is_scored(part.terms[term])) continue;
      std::vector<Expr>& of_term = scores_by_term[part.terms[term].key()];
      of_term.clear();
      scorer.score(term, by_refits, of_term, fitted, max_k);
    }
  }
  for (const Term& term : inference.model.terms()) {
    if (is_scored(term)) std::ranges::copy(scores_by_term.at(term.key()), std::back_inserter(scores));
  }
  return {concat(std::move(scores)), concat(std::move(fitted)), max_k};
}

}  // namespace bmod
