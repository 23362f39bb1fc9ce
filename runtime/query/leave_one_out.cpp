// Exact by refitting where a fit is cheap, and otherwise by Pareto-smoothed importance sampling (Vehtari, Gelman and
// Gabry, 2017), with refits for the few points where that fails.
#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/query/scores.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_exact_refits = 300, most_repairs = 20;

// Densities at the draws, relative to the highest so that they do not all underflow.
class RelativeDensities {
 public:
  explicit RelativeDensities(std::span<const double> logs) : top_(std::ranges::max(logs)), values_(logs.size()) {
    std::ranges::transform(logs, values_.begin(), [&](double x) { return std::exp(x - top_); });
  }

  // The log of their weighted mean, with its error.
  Expr log_mean(std::span<const double> weights, std::size_t chains) const {
    const Sampled mean = sample_mean({values_, weights, chains});
    return Expr(std::vector{top_ + std::log(mean.value)}, {mean.error / mean.value});
  }

 private:
  double top_;
  std::vector<double> values_;
};

// Neighbouring columns share a line of the cache, so they are read together. A point without weight gives -inf.
std::vector<double> columns_from(const Points& points, std::size_t first, std::size_t count) {
  const std::size_t width = points.width();
  std::vector<double> columns(count * points.count, -infinity);
  for (std::size_t row = 0; row < points.count; ++row) {
    if (!points.weights.empty() && !(points.weights[row] > 0)) continue;
    for (std::size_t k = 0; k < count; ++k) columns[k * points.count + row] = points.values[row * width + first + k];
  }
  return columns;
}

// For each observation, as in LeaveOneOut.
struct TermScores {
  std::vector<Expr> scores, fitted;
  double max_k = 0;
};

class PartScorer {
 public:
  PartScorer(Inference& inference, const Part& part, bool by_refits)
      : inference_(inference), part_(part), by_refits_(by_refits) {}

  TermScores score(std::size_t term) {
    constexpr std::size_t most_at_once = 512;
    const Term& observed = part_.terms[term];
    TermScores found;
    for (std::size_t first = 0; first < observed.dist.count; first += most_at_once) {
      const Index members = consecutive(std::min(most_at_once, observed.dist.count - first), first);
      const Expr densities = only(observed, members).log_density();
      if (!by_refits_ && !densities.known()) {
        score_by_draws(term, members, Posterior(inference_, densities).sample(densities), found);
        continue;
      }
      for (std::size_t k = 0; k < members.size(); ++k) {
        poll_interrupt();
        found.scores.push_back(densities.known() ? element(densities, k) : refitted(term, members[k]));
        found.fitted.push_back(densities.known() ? element(densities, k) : counted_twice(term, members[k]));
      }
    }
    return found;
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

  // The points have a column of log densities for each member.
  void score_by_draws(std::size_t term, const Index& members, const Points& points, TermScores& found) {
    constexpr std::size_t together = 8;
    std::vector<double> log_weights(points.count), ratios(points.count), columns;
    std::ranges::transform(points.weights, log_weights.begin(), [](double weight) { return std::log(weight); });
    for (std::size_t k = 0; k < members.size(); ++k) {
      poll_interrupt();
      if (k % together == 0) columns = columns_from(points, k, std::min(together, members.size() - k));
      const auto logs = std::span<const double>(columns).subspan(k % together * points.count, points.count);
      for (std::size_t row = 0; row < points.count; ++row)
        ratios[row] = log_weights[row] > -infinity ? log_weights[row] - logs[row] : -infinity;
      const SmoothedWeights smoothed = smooth_weights(ratios);
      const RelativeDensities densities(logs);
      found.max_k = std::max(found.max_k, smoothed.pareto_k);
      found.fitted.push_back(densities.log_mean(points.weights, points.chains));
      const bool is_repaired = !(smoothed.pareto_k < most_pareto_k) && may_repair();
      found.scores.push_back(is_repaired ? refitted(term, members[k])
                                         : densities.log_mean(smoothed.weights, points.chains));
    }
  }

  bool may_repair() {
    if (++repairs_ <= most_repairs) return true;
    const std::string reason = fmt::format(
        "more than {} observations are too influential to be left out by reweighting (Pareto k is above {})",
        most_repairs, most_pareto_k);
    cast_doubt(inference_, {reason, "cross-validate by refitting a model with arguments"});
    return false;
  }

  Inference& inference_;
  const Part& part_;
  bool by_refits_;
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
  if (takes_stand_in(inference)) return {0.0, 0.0};
  // Scores are kept in the order of the script, so that those of two models pair up.
  std::unordered_map<Key, std::vector<Expr>> scores_by_term;
  std::vector<Expr> scores, fitted;
  double max_k = 0;
  for (const Part& part : parts_with(inference.model, choice)) {
    std::size_t count = 0;
    for (const Term& term : part.terms) count += is_scored(term) ? term.dist.count : 0;
    const bool by_refits = part.unknowns.empty() ||
                           (count <= most_exact_refits && !inference.planner->fit(part, inference.settings)->sampler);
    PartScorer scorer(inference, part, by_refits);
    for (std::size_t term = 0; term < part.terms.size(); ++term) {
      if (!is_scored(part.terms[term])) continue;
      TermScores found = scorer.score(term);
      scores_by_term[part.terms[term].key()] = std::move(found.scores);
      fitted.insert(fitted.end(), found.fitted.begin(), found.fitted.end());
      max_k = std::max(max_k, found.max_k);
    }
  }
  for (const Term& term : inference.model.terms()) {
    if (is_scored(term)) std::ranges::copy(scores_by_term.at(term.key()), std::back_inserter(scores));
  }
  return {concat(std::move(scores)), concat(std::move(fitted)), max_k};
}

}  // namespace bmod
