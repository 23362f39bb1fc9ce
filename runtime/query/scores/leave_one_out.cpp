// Exact by refitting where a fit is cheap, and otherwise by Pareto-smoothed importance sampling (Vehtari, Gelman and
// Gabry, 2017), with refits for the few points where that fails.
#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/plan/events.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/query/posterior/inherited.hpp"
#include "runtime/query/scores/influence.hpp"
#include "runtime/query/scores/scores.hpp"
#include "stdlib/distributions/built/entries.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_exact_refits = 300, most_repairs = 20;

bool is_scored(const Term& term, const TermChoice& choice) {
  return term.kind == Term::Kind::observation && choice.takes(term);
}

// Densities at the draws, relative to the highest so that they do not all underflow.
class RelativeDensities {
 public:
  explicit RelativeDensities(std::span<const double> logs) : top_(std::ranges::max(logs)), values_(logs.size()) {
    std::ranges::transform(logs, values_.begin(), [&](double x) { return std::exp(x - top_); });
  }

  // The log of their weighted mean, with its error.
  Expr log_mean(std::span<const double> weights, std::size_t chains) const {
    const Sampled mean = sample_mean({values_, weights, chains});
    // Densities that hardly differ may still be far lower on a draw's worth of mass.
    return Expr(std::vector{top_ + std::log(mean.value)}, {std::max(mean.error / mean.value, 1 / mean.ess)});
  }

  // What one draw of them is worth beside an independent one.
  double efficiency(std::size_t chains) const {
    const double share = chains == 0 ? 1 : sample_mean({values_, {}, chains}).ess / static_cast<double>(values_.size());
    return share > 0 ? share : 1;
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

// Of many observations, most move the posterior so little that their ratios hardly differ and smoothing would change
// nothing. These are scored in one pass over the points.
class PlainRatios {
 public:
  explicit PlainRatios(const Points& points) : sums_(points.width()) {
    const std::size_t width = points.width();
    for (std::size_t row = 0; row < points.count; ++row) {
      const double weight = points.weights.empty() ? 1 / static_cast<double>(points.count) : points.weights[row];
      if (!(weight > 0)) continue;
      const double* logs = &points.values[row * width];
      for (std::size_t k = 0; k < width && squared_weights_ == 0; ++k) sums_[k].origin = logs[k];
      squared_weights_ += weight * weight;
      for (std::size_t k = 0; k < width; ++k) {
        Sums& sums = sums_[k];
        const double density = std::exp(logs[k] - sums.origin);
        sums.low = std::min(sums.low, density);
        sums.high = std::max(sums.high, density);
        sums.density += weight * density;
        sums.ratio += weight / density;
      }
    }
  }

  double range(std::size_t k) const { return std::isnan(sums_[k].ratio) ? infinity : sums_[k].high / sums_[k].low; }
  Expr score(std::size_t k, double efficiency) const { return with_error(k, 1 / sums_[k].ratio, efficiency); }
  Expr fitted(std::size_t k, double efficiency) const { return with_error(k, sums_[k].density, efficiency); }

 private:
  struct Sums {
    double origin = 0, low = 1, high = 1, density = 0, ratio = 0;
  };

  // The two means multiply to 1 plus the variance of the log density, to second order.
  Expr with_error(std::size_t k, double mean, double efficiency) const {
    const double variance = std::max(sums_[k].density * sums_[k].ratio - 1, 0.0);
    return Expr(std::vector{sums_[k].origin + std::log(mean)}, {std::sqrt(variance * squared_weights_ / efficiency)});
  }

  std::vector<Sums> sums_;
  double squared_weights_ = 0;
};

// For each term that is scored, and each observation in it, as in LeaveOneOut.
struct PartScores {
  std::vector<std::vector<Expr>> scores;
  std::vector<Expr> fitted;
  double max_k = 0;

  Expr total() const {
    Expr total = 0.0;
    for (const std::vector<Expr>& of_term : scores) total = total + sum(concat(of_term));
    return Expr(total->values);
  }
};

// What is left out of a term, one member at a time.
struct Units {
  std::size_t term;
  Term observed;  // the term, or else its entries given one another
  Index entries;  // their places in it

  bool are_entries() const { return !entries.empty(); }
};

class PartScorer {
 public:
  PartScorer(Inference& inference, const Part& part) : inference_(inference), part_(part) {}

  PartScores score(const TermChoice& choice) {
    constexpr std::size_t most_entries = 40;  // each refit factors their matrix at every point
    std::vector<Units> all;
    std::size_t count = 0, entries = 0;
    for (std::size_t term = 0; term < part_.terms.size(); ++term) {
      if (!is_scored(part_.terms[term], choice)) continue;
      count += all.emplace_back(units_of(term)).observed.dist.count;
      entries += all.back().are_entries() ? all.back().observed.dist.count : 0;
    }
    count_ = count;
    const auto is_cheap = [&](const Fit& fit) { return !fit.sampler && (!fit.quadrature || entries <= most_entries); };
    if (!part_.unknowns.empty() &&
        (count > most_exact_refits || !is_cheap(*inference_.planner->fit(part_, inference_.settings)) ||
         !affords_refits(all, count))) {
      posterior_.emplace(inference_, part_);
      decisive_ = decisive_members(part_, *posterior_);
    }
    for (const Units& units : all) score(units);
    return std::move(found_);
  }

 private:
  // So that refits are few, and each has an evidence.
  bool is_small() const {
    return count_ <= most_repairs && part_.size() <= most_repairs &&
           std::ranges::none_of(inference_.planner->fit(part_, inference_.settings)->core.unknowns, has_discrete_prior);
  }

  // Each is a large part of all that is known, and the others may point to a mode that no draw has seen.
  bool are_all_decisive() const { return count_ <= 2 * part_.size() + 4 && is_small(); }

  static Term only(Term term, const Index& members) {
    term.value = take_rows(term.value, members, term.dist.width);
    term.dist = term.dist.take(members);
    return term;
  }

  // Data that are one vector, or one sequence, leave nothing to predict from once that is out.
  Units units_of(std::size_t term) {
    Units units{term, part_.terms[term]};
    const Term& own = part_.terms[term];
    const auto is_namesake = [&](const Term& other) {
      return other.kind == Term::Kind::observation && other.name == own.name && other.scope == own.scope;
    };
    if (own.dist.count > 1 || own.dist.width == 1 || std::ranges::count_if(inference_.model.terms(), is_namesake) > 1)
      return units;
    if (const std::optional<Dist> entries = entries_given_others(own.dist, own.value)) {
      units.entries = seen_entries(own.dist, own.value);
      units.observed.dist = entries->take(units.entries);
      units.observed.value = seen_values(own.dist, own.value);
    } else {
      cast_doubt(inference_,
                 {fmt::format("`{}` is a single value of `{}`, so it can only be left out whole, and its score "
                              "is an evidence",
                              own.name, own.dist.name()),
                  "observe the rows one by one, as with Categorical in place of Multinomial", own.span});
    }
    return units;
  }

  void score(const Units& units) {
    constexpr std::size_t most_at_once = 512;
    const Term& observed = units.observed;
    const Expr all = posterior_ ? log_densities_without_effects(part_, observed, *posterior_) : observed.log_density();
    std::vector<Expr>& scores = found_.scores.emplace_back();
    for (std::size_t first = 0; first < observed.dist.count; first += most_at_once) {
      const Index members = consecutive(std::min(most_at_once, observed.dist.count - first), first);
      const Expr densities = narrow(all, members);
      if (posterior_ && !densities.known()) {
        score_by_draws(units, members, densities);
        continue;
      }
      for (std::size_t k = 0; k < members.size(); ++k) {
        poll_interrupt();
        scores.push_back(densities.known() ? element(densities, k) : refitted(units, members[k]));
        found_.fitted.push_back(densities.known() ? element(densities, k) : counted_twice(units, members[k]));
      }
    }
  }

  Expr whole() {
    if (!whole_) whole_ = log_mass(inference_, part_);
    return whole_;
  }

  // One refit shows what the others will cost. Each observation takes two.
  bool affords_refits(std::span<const Units> all, std::size_t count) {
    constexpr double most_work = 2e9;
    if (std::ranges::any_of(all, [&](const Units& units) { return can_fit_exactly(part_, units.observed); }))
      return false;
    if (count <= most_repairs) return true;
    const auto fit = inference_.planner->fit(without(all[0], 0), inference_.settings);
    return !fit->sampler && 2.0 * static_cast<double>(count * fit->work) < most_work;
  }

  Part without(const Units& units, std::uint32_t member) const {
    Part rest = part_;
    Term& term = rest.terms[units.term];
    Index others = consecutive(units.observed.dist.count);
    others.erase(others.begin() + member);
    if (others.empty()) {
      rest.terms.erase(rest.terms.begin() + static_cast<std::ptrdiff_t>(units.term));
    } else if (units.are_entries()) {
      std::tie(term.dist, term.value) = without_entry(term.dist, term.value, units.entries[member]);
    } else {
      term = only(term, others);
    }
    return rest;
  }

  // The scores' errors are added in squares, but that of the whole is the same in every refit.
  Expr refitted(const Units& units, std::uint32_t member) {
    const double refits = static_cast<double>(posterior_ && !are_all_decisive() ? 2 * repairs_ - 1 : count_);
    return Expr(whole()->values, (std::sqrt(refits) * errors_of(whole()))->values) -
           log_mass(inference_, without(units, member));
  }

  // The evidence of many unknowns is hard to estimate, so there the refit is asked for the mean density.
  Expr repaired(const Units& units, std::uint32_t member, const Expr& log_density, double top) {
    constexpr std::size_t most_for_evidence = 100;
    const auto fit = inference_.planner->fit(part_, inference_.settings);
    if (!fit->sampler || fit->core.size() <= most_for_evidence) return refitted(units, member);
    return top + log(Posterior(inference_, without(units, member)).mean(exp(log_density - top)));
  }

  Expr counted_twice(const Units& units, std::uint32_t member) {
    Part more = part_;
    more.terms.push_back(only(units.observed, {member}));
    return log_mass(inference_, more) - whole();
  }

  void score_by_draws(const Units& units, const Index& members, const Expr& log_densities) {
    const Points points = posterior_->sample(log_densities, true);
    constexpr std::size_t together = 8, many = 2000;
    constexpr double widest_plain_range = 2;
    std::vector<double> log_weights(points.count), ratios(points.count), columns;
    std::ranges::transform(points.weights, log_weights.begin(), [](double weight) { return std::log(weight); });
    // The widest of them is smoothed in any case, so that its tail is judged.
    const auto plain = units.observed.dist.count > many ? std::optional(PlainRatios(points)) : std::nullopt;
    std::size_t widest = 0, first = SIZE_MAX;
    for (std::size_t k = 0; plain && k < members.size(); ++k)
      widest = plain->range(k) > plain->range(widest) ? k : widest;
    const double efficiency = plain ? RelativeDensities(columns_from(points, widest, 1)).efficiency(points.chains) : 1;
    for (std::size_t k = 0; k < members.size(); ++k) {
      poll_interrupt();
      const bool is_decisive = !units.are_entries() && std::ranges::binary_search(decisive_[units.term], members[k]);
      if (plain && k != widest && !is_decisive && plain->range(k) < widest_plain_range) {
        found_.fitted.push_back(plain->fitted(k, efficiency));
        found_.scores.back().push_back(plain->score(k, efficiency));
        continue;
      }
      if (std::exchange(first, k - k % together) != k - k % together)
        columns = columns_from(points, first, std::min(together, members.size() - first));
      const auto logs = std::span<const double>(columns).subspan(k % together * points.count, points.count);
      for (std::size_t row = 0; row < points.count; ++row)
        ratios[row] = log_weights[row] > -infinity ? log_weights[row] - logs[row] : -infinity;
      const RelativeDensities densities(logs);
      const SmoothedWeights smoothed = smooth_weights(ratios, densities.efficiency(points.chains));
      found_.max_k = std::max(found_.max_k, smoothed.pareto_k);
      found_.fitted.push_back(densities.log_mean(points.weights, points.chains));
      // Weights with no variance mostly fall short of their mean, which shows among few observations.
      const double bearable_k = is_small() ? 0.45 : most_pareto_k;
      const bool is_repaired = (is_decisive || are_all_decisive() || !(smoothed.pareto_k < bearable_k)) && may_repair();
      found_.scores.back().push_back(is_repaired ? repaired(units, members[k],
                                                            narrow(log_densities, {static_cast<std::uint32_t>(k)}),
                                                            std::ranges::max(logs))
                                                 : densities.log_mean(smoothed.weights, points.chains));
    }
  }

  bool may_repair() {
    if (++repairs_ <= most_repairs) return true;
    const std::string reason =
        fmt::format("more than {} observations are too influential to be left out by reweighting", most_repairs);
    cast_doubt(inference_, {reason, "cross-validate by refitting a model with arguments"});
    return false;
  }

  Inference& inference_;
  const Part& part_;
  std::optional<Posterior> posterior_;  // unless all are scored by refits
  std::vector<Index> decisive_;
  PartScores found_;
  Expr whole_;
  std::size_t repairs_ = 0;
  std::size_t count_ = 0;  // of the observations
};

void warn_of_values_in_events(Inference& inference, const Part& part) {
  for (const auto& [node, value] : absorb_all_values(part).definitions) {
    const Unknown& unknown = *part.find(node);
    if (unknown.prior.known()) continue;
    warn(inference,
         {fmt::format("`{}` is given its value by an event, so it is never left out, and has no score", unknown.name),
          "to score it, observe it as data: `observe 7 ~ Binomial(10, p)`", unknown.span});
  }
}

}  // namespace

LeaveOneOut leave_one_out(Inference& inference, const TermChoice& choice) {
  const std::size_t count = count_to_leave_out(inference.model, choice);
  if (takes_stand_in(inference)) return {broadcast(0.0, count), 0.0};
  // Scores are kept in the order of the script, so that those of two models pair up.
  std::unordered_map<Key, std::vector<Expr>> scores_by_term;
  std::vector<Expr> scores, fitted;
  double max_k = 0;
  Expr inherited = 0.0;
  for (const Part& part : parts_with(inference.model, choice)) {
    if (choice.name.empty()) warn_of_values_in_events(inference, part);
    PartScores found = PartScorer(inference, part).score(choice);
    const auto total_of = [&](const Part& moved) { return PartScorer(inference, moved).score(choice).total(); };
    inherited = inherited + errors_of(with_inherited_error(inference, found.total(), part, total_of));
    for (std::size_t next = 0; const Term& term : part.terms) {
      if (is_scored(term, choice)) scores_by_term[term.key()] = std::move(found.scores[next++]);
    }
    fitted.insert(fitted.end(), found.fitted.begin(), found.fitted.end());
    max_k = std::max(max_k, found.max_k);
  }
  for (const Term& term : inference.model.terms()) {
    if (is_scored(term, choice)) std::ranges::copy(scores_by_term.at(term.key()), std::back_inserter(scores));
  }
  // The scores' errors are added in squares, so each takes its share of what the total inherits.
  const Expr all = concat(std::move(scores));
  const Expr errors = sqrt(square(errors_of(all)) + square(inherited) / static_cast<double>(all.size()));
  return {Expr(all->values, errors->values), concat(std::move(fitted)), max_k};
}

}  // namespace bmod
