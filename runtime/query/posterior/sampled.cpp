// Answers from draws. Each goes on drawing until it passes, or until it may not.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/base/run.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/rounding.hpp"
#include "runtime/infer/diagnose/simulators.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/reduce/branches.hpp"
#include "runtime/infer/reduce/thresholds.hpp"
#include "runtime/infer/sample/mcmc/mcmc.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/query/posterior/posterior.hpp"
#include "runtime/query/posterior/replayed.hpp"

namespace bmod {
namespace {

// The weights times `factors`, normalised. All are 0 if no point keeps any weight.
std::vector<double> reweighted(std::span<const double> weights, std::vector<double> factors) {
  for (std::size_t i = 0; i < weights.size(); ++i) factors[i] *= weights[i];
  const double total = std::accumulate(factors.begin(), factors.end(), 0.0);
  for (double& factor : factors) factor = total > 0 ? factor / total : 0;
  return factors;
}

std::vector<double> weights_under(const Expr& condition, const Points& points, std::span<const double> weights) {
  return condition ? reweighted(weights, values_at(condition, points))
                   : std::vector<double>(weights.begin(), weights.end());
}

bool is_met(std::span<const double> weights) {
  return weights.empty() || std::ranges::any_of(weights, [](double weight) { return weight > 0; });
}

std::vector<double> weights_of(JointDraws& draws, const Expr& condition, const Span& place) {
  constexpr std::size_t longest_search = 2'000'000;
  while (true) {
    const Points& points = draws.points();
    std::vector<double> weights = weights_under(condition, points, points.weights);
    if (is_met(weights)) return weights;
    const std::size_t count = points.count;
    if (count * (points.chains > 0 ? 32 : 1) >= longest_search || !draws.grow(4 * count)) {
      throw Error("none of {} draws met the condition: it is impossible, or too rare to sample", count).at(place);
    }
  }
}

// A statistic of each element at the draws as they stand, and how far each can be trusted.
struct Findings {
  std::vector<double> values, errors;
  Verdict verdict;
  Diagnostics diagnostics;
};

// Of the mean of an element, given its draws.
using UnmetShare = std::function<double(std::size_t, std::span<const double>)>;

Findings examine(JointDraws& draws, const Expr& e, const Expr& condition, std::span<const double> weights,
                 const UnmetShare& unmet, const Statistic& statistic, const Settings& settings, Purpose purpose) {
  const Points& points = draws.points();
  const std::vector<double>* correction = draws.only_sampler() ? draws.only_sampler()->correction_weights() : nullptr;
  const std::vector<double> corrected =
      correction ? weights_under(condition, points, *correction) : std::vector<double>();
  Scrutiny scrutiny{statistic, settings.tolerance, static_cast<double>(points.count) / default_draws, !settings.draws};
  Findings findings{.diagnostics = {.draws = points.count, .ess = infinity}};
  if (purpose == Purpose::answer) findings.verdict.doubt = doubt_about_huge_counts(e, points);
  // A point without weight may hold anything, so it is given the value of one that has some.
  const std::size_t heaviest = std::ranges::max_element(weights) - weights.begin();
  Index weightless = consecutive(weights.size());
  std::erase_if(weightless, [&](std::uint32_t row) { return weights[row] != 0; });
  for_each_column(e, points, [&](std::size_t i, std::span<double> column) {
    for (const std::uint32_t row : weightless) column[row] = column[heaviest];
    const Series series{column, weights, points.chains};
    std::vector<Sampled> results = statistic.of(series);
    scrutiny.unmet_share = unmet ? unmet(i, column) : 0;
    for (std::size_t k = 0; k < (statistic.judges_all ? results.size() : 1) && purpose == Purpose::answer; ++k) {
      findings.verdict.merge(judge(series, results[k], scrutiny, findings.diagnostics));
    }
    std::vector<Sampled> better = correction ? statistic.of({column, corrected}) : results;
    // The correction of a small chance may itself rest on a few heavy draws.
    if (Diagnostics unused; correction && statistic.of_probability && purpose == Purpose::answer)
      findings.verdict.merge(judge({column, corrected}, better[0], scrutiny, unused));
    for (std::size_t k = 0; k < results.size(); ++k) {
      findings.values.push_back(results[k].value);
      findings.errors.push_back(std::max(results[k].error, better[k].error) +
                                (correction ? std::abs(better[k].value - results[k].value) : 0));
    }
  });
  return findings;
}

// What chains have left unsettled, if e may be part of it. Draws that never vary cannot show that it is not.
std::optional<Diagnostic> unsettled_for(std::span<const std::shared_ptr<const Fit>> fits, const Expr& e,
                                        const Points& points) {
  constexpr double split_r_hat = 1.05;
  for (const auto& fit : fits) {
    std::optional<Diagnostic> unsettled = unsettled_in(fit->sampler.get());
    if (!unsettled || points.chains == 0) continue;
    bool is_split = false;
    for_each_column(e, points, [&](std::size_t, std::span<double> column) {
      is_split = is_split || !(r_hat_of({column, {}, points.chains}).value_or(infinity) < split_r_hat);
    });
    if (is_split) return unsettled;
  }
  return std::nullopt;
}

std::vector<double> rows_at(std::vector<double> values, std::size_t width, std::span<const std::size_t> rows) {
  if (rows.size() * width == values.size() && std::ranges::adjacent_find(rows) == rows.end()) return values;
  std::vector<double> taken;
  taken.reserve(rows.size() * width);
  for (const std::size_t row : rows)
    taken.insert(taken.end(), values.data() + row * width, values.data() + (row + 1) * width);
  return taken;
}

// Sound weights may have met huge values in a light mode that chains never visit.
Expr with_error_towards(const std::vector<double>& first, const Expr& second) {
  std::vector<double> errors = errors_of(second)->values;
  for (std::size_t i = 0; i < errors.size(); ++i)
    errors[i] = std::fmax(errors[i], std::abs(first[i] - second.value(i)) / 2);
  return Expr(second->values, std::move(errors));
}

double rarest_tail(std::span<const double> levels) {
  double least = 1;
  for (const double level : levels) least = level > 0 && level < 1 ? std::min({least, level, 1 - level}) : least;
  return least;
}

// Weights that passed at first may fail once there are more of them.
bool has_uneven_weights(const std::shared_ptr<const Fit>& fit) {
  return fit->sampler && fit->sampler->diagnostics().pareto_k >= most_pareto_k;
}

}  // namespace

std::shared_ptr<JointDraws> Posterior::joint_draws(const Expr& e) const {
  return joint_draws(Integrand{e, forms_.needed_by({&e, 1})});
}

std::shared_ptr<JointDraws> Posterior::joint_draws(const Integrand& integrand) const {
  const auto cores = cores_under(integrand);
  Key key = combine(combine(key_of("draws"), key_of(settings_)), Part{integrand.over}.key());
  for (const auto& fit : cores) key = combine(key, fit->key);
  return inference_->planner->remembered<JointDraws>(key, [&] { return JointDraws(cores, integrand.over, settings_); });
}

std::shared_ptr<JointDraws> Posterior::some_draws(const Expr& e) const {
  constexpr std::size_t few_draws = 500;
  if (has_sampler()) return joint_draws(e);
  const Integrand needed{e, forms_.needed_by({&e, 1})};
  Settings settings = settings_;
  settings.draws = few_draws;
  return std::make_shared<JointDraws>(cores_under(needed), needed.over, settings);
}

// Draws that serve most answers may not serve one about the tails. Nothing unless some fit has a sound second method.
std::optional<Posterior> Posterior::by_second_fits() const {
  Posterior changed = *this;
  for (auto& fit : changed.fits_) {
    fit = inference_->planner->second_fit(fit, settings_);
    changed.base_.merge({fit->method});
  }
  return changed.fits_ == fits_ ? std::nullopt : std::optional(changed);
}

// The same, if chains have left e unsettled.
std::optional<Posterior> Posterior::settled_for(const Expr& e) const {
  const auto is_partly_settled = [](const auto& fit) { return unsettled_in(fit->sampler.get()).has_value(); };
  if (settings_.method || std::ranges::none_of(fits_, is_partly_settled)) return std::nullopt;
  return unsettled_for(fits_, e, joint_draws(e)->points()) ? by_second_fits() : std::nullopt;
}

Expr Posterior::sampled(const Expr& e, const Expr& weight, const Statistic& statistic, Purpose purpose) const {
  const Expr all = weight ? concat({e, weight}) : e;
  if (const std::optional<Narrowed> less = narrowed(*this, {e, weight}, forms_.needed_by({&all, 1}))) {
    Posterior changed = *this;
    std::tie(changed.fits_, changed.forms_) = std::pair(less->fits, ClosedForms(less->forms));
    return changed.sampled(less->change(e), weight ? less->change(weight) : weight, statistic, purpose);
  }
  if (const std::optional<Posterior> again = settled_for(all)) return again->sampled(e, weight, statistic, purpose);
  std::shared_ptr<JointDraws> draws = joint_draws(all);
  Expr factor = weight;
  if (const auto often = statistic.averages ? tilted(forms_.needed_by({&all, 1}), draws->points()) : std::nullopt) {
    draws = joint_draws(Integrand{all, often->forms});
    factor = weight ? times_or_zero(often->weight, weight) : often->weight;
  }
  const bool seeks_branches = statistic.averages && !statistic.of_probability && purpose == Purpose::answer;
  Part under = seeks_branches ? part_under(all) : Part();
  if (seeks_branches && weight) under.terms.push_back({Term::Kind::factor, log(weight)});
  const std::optional<Diagnostic> unsettled = unsettled_for(fits_, all, draws->points());
  if (unsettled && purpose == Purpose::answer) cast_doubt(*inference_, *unsettled);
  const bool is_hopeless =
      unsettled || std::ranges::any_of(fits_, [](const auto& fit) { return fit->doubt().has_value(); });
  const auto drew_more = [&](const Findings& last) {
    const double wanted = last.verdict.growth * static_cast<double>(last.diagnostics.draws);
    return last.verdict.growth > 1 && !is_hopeless && draws->grow(static_cast<std::size_t>(wanted));
  };
  const SimulatorProbes probes(under, draws->points(), e, combine(settings_.seed, key_of("probes")));
  Findings findings;
  do {
    const std::vector<double> weights = weights_of(*draws, factor, given_span_);
    UnmetShare unmet;
    if (seeks_branches) {
      unmet = [&probes, shares = unmet_shares(under, draws->points(), weights, e)](
                  std::size_t i, std::span<const double> column) { return shares[i] + probes.share_beyond(i, column); };
    }
    findings = examine(*draws, e, factor, weights, unmet, statistic, settings_, purpose);
  } while (drew_more(findings));

  const std::optional<Diagnostic>& doubt = findings.verdict.doubt;
  const bool is_unsettled = doubt && !statistic.of_probability && !settings_.tolerance;
  const bool may_refit = !settings_.method && !settings_.draws && !Run::current().deadline.is_up();
  if (may_refit && (is_unsettled || std::ranges::any_of(fits_, has_uneven_weights))) {
    if (const std::optional<Posterior> again = by_second_fits()) {
      const Expr second = again->sampled(e, weight, statistic, purpose);
      const bool met_huge_values = findings.diagnostics.pareto_k && std::ranges::none_of(fits_, has_uneven_weights);
      return met_huge_values ? with_error_towards(findings.values, second) : second;
    }
  }
  report(Method::simulation);
  inference_->planner->remark(fmt::format("The answer is estimated from {} draws.", findings.diagnostics.draws));
  if (std::isfinite(findings.diagnostics.ess)) inference_->provenance.merge({.diagnostics = findings.diagnostics});
  if (doubt && !is_hopeless) cast_doubt(*inference_, *doubt);
  if (purpose == Purpose::answer) {
    const bool is_infinite = std::ranges::any_of(findings.values, [](double x) { return std::isinf(x); });
    if (const auto tied = doubt_about_rounded_ties([&] { return part_under(all); }, all, draws->points(), is_infinite))
      cast_doubt(*inference_, *tied);
  }
  return Expr(std::move(findings.values), std::move(findings.errors));
}

// What has a formula is averaged by it, and not drawn. Under a condition that gives a ratio of two such averages.
Expr Posterior::sampled_mean(const Expr& f, Purpose purpose) const {
  using Formulas = ClosedForms::Formulas;
  const Range range = f.range();
  const Statistic statistic{.of = [](const Series& series) { return std::vector{sample_mean(series)}; },
                            .averages = true,
                            .is_mean = !std::isfinite(range.high - range.low),
                            .of_probability = is_truth(f),
                            .of_count = range.whole && !is_truth(f)};
  const Expr whole = given_ ? concat({statistic.of_probability ? both(f, given_) : select(given_, f, 0.0), given_}) : f;
  const Integrand left = forms_.integrate(whole, must_sample() ? Formulas::of_futures : Formulas::of_products);
  const Expr averaged = must_sample() ? left.f : summed_over_branches(left);
  if (!given_) {
    const auto by_draws = [&](const Expr& some) { return sampled(some, {}, statistic, purpose); };
    const std::optional<Expr> table = tabulated(*this, averaged, Tabled::means, {}, by_draws);
    if (table) report(Method::simulation);
    return table ? *table : by_draws(averaged);
  }
  if (averaged.key() == whole.key()) return sampled(f, given_, statistic, purpose);
  const Expr weight = element(averaged, f.size());
  return sampled(slice(averaged, 0, f.size()) / weight, weight, statistic, purpose);
}

Expr Posterior::sampled_quantiles(const Expr& e, std::span<const double> levels, Purpose purpose) const {
  const auto quantiles_of = [&](const Series& series) { return sample_quantiles(series, levels); };
  const auto by_draws = [&](const Expr& some) {
    return sampled(some, given_, {.of = quantiles_of, .judges_all = true, .rarest_tail = rarest_tail(levels)}, purpose);
  };
  const std::optional<Expr> table = given_ ? std::nullopt : tabulated(*this, e, Tabled::quantiles, levels, by_draws);
  if (table) report(Method::simulation);
  return table ? *table : by_draws(e);
}

Description Posterior::sampled_description(const Expr& e, std::span<const double> levels) const {
  const auto describe_series = [&](const Series& series) {
    std::vector<Sampled> results = sample_quantiles(series, levels);
    results.insert(results.begin(), {sample_mean(series), sample_sd(series)});
    return results;
  };
  const bool is_unbounded = !std::isfinite(e.range().high - e.range().low);
  const auto by_draws = [&](const Expr& some) {
    return sampled(
        some, given_,
        {.of = describe_series, .averages = true, .is_mean = is_unbounded, .rarest_tail = rarest_tail(levels)},
        Purpose::answer);
  };
  const std::optional<Expr> summed =
      given_ ? std::nullopt : tabulated(*this, e, Tabled::descriptions, levels, by_draws);
  if (summed) report(Method::simulation);
  const Expr table = summed ? *summed : by_draws(e);
  const std::size_t n = e.size();
  const Expr by_statistic = transpose(table, n, 2 + levels.size());
  return {slice(by_statistic, 0, n), slice(by_statistic, n, n),
          transpose(slice(by_statistic, 2 * n, levels.size() * n), levels.size(), n)};
}

Points Posterior::sample(const Expr& e, bool is_corrected) const {
  if (is_stand_in()) return {{e}};
  const Expr quantity = resolved(e), all = given_ ? concat({quantity, given_}) : quantity;
  if (const std::optional<Narrowed> less = narrowed(*this, {quantity, given_}, forms_.needed_by({&all, 1}))) {
    Posterior changed = *this;
    std::tie(changed.fits_, changed.forms_) = std::pair(less->fits, ClosedForms(less->forms));
    if (given_) changed.given_ = less->change(given_);
    Points points = changed.sample(less->change(quantity), is_corrected);
    points.nodes = {e};
    return points;
  }
  if (const std::optional<Posterior> again = settled_for(all)) return again->sample(e, is_corrected);
  const std::shared_ptr<JointDraws> run = joint_draws(all);
  std::vector<double> weights = weights_of(*run, given_, given_span_);
  const Points& points = run->points();
  report(Method::simulation);
  if (const auto unsettled = unsettled_for(fits_, all, points)) cast_doubt(*inference_, *unsettled);
  const std::vector<double>* correction = run->only_sampler() ? run->only_sampler()->correction_weights() : nullptr;
  if (is_corrected && correction != nullptr) weights = weights_under(given_, points, *correction);
  return {{e}, points.count, values_at(quantity, points), std::move(weights), points.chains};
}

bool Posterior::draw_up_to(const Expr& e, std::size_t count) const {
  const std::shared_ptr<JointDraws> run = joint_draws(given_ ? concat({resolved(e), given_}) : resolved(e));
  return run->points().count < count && run->grow(count);
}

Draws Posterior::draws(const Expr& e, std::optional<std::size_t> count, Resampling unless_counted) const {
  if (is_stand_in()) return {count.value_or(0), 0, std::vector<double>(count.value_or(0) * e.size(), 1.0)};
  const Expr quantity = resolved(e), all = given_ ? concat({quantity, given_}) : quantity;
  if (const std::optional<Narrowed> less = narrowed(*this, {quantity, given_}, forms_.needed_by({&all, 1}))) {
    Posterior changed = *this;
    std::tie(changed.fits_, changed.forms_) = std::pair(less->fits, ClosedForms(less->forms));
    if (given_) changed.given_ = less->change(given_);
    return changed.draws(less->change(quantity), count, unless_counted);
  }
  if (const std::optional<Posterior> again = settled_for(all)) return again->draws(e, count, unless_counted);
  std::shared_ptr<JointDraws> run = joint_draws(all);
  if (count && *count > run->points().count) {
    // So many draws are the point of the question, whatever `draws` says of the others.
    Settings unlimited = settings_;
    unlimited.draws.reset();
    const Integrand needed{all, forms_.needed_by({&all, 1})};
    run = std::make_shared<JointDraws>(cores_under(needed), needed.over, unlimited);
    run->grow(*count);
  }
  const std::vector<double> weights = weights_of(*run, given_, given_span_);
  const Points& points = run->points();
  report(Method::simulation);
  if (const auto unsettled = unsettled_for(fits_, all, points)) cast_doubt(*inference_, *unsettled);
  if (count && *count > points.count) {
    warn(*inference_,
         {fmt::format("the run has only {} draws, so some of these {} are repeats", points.count, *count)});
  }

  Rng rng(combine(settings_.seed, key_of("resampling")));
  const Points weighted{.count = points.count, .weights = weights};
  const std::vector<std::size_t> rows =
      resampled_rows(weighted, count ? *count : resampled_count(weighted, unless_counted), rng);
  Draws found{rows.size(), weights.empty() && !count ? points.chains : 0,
              rows_at(values_at(quantity, points), e.size(), rows)};
  if (found.chains > 0) {
    found.statistics = run->statistics();
    found.statistics.values = rows_at(std::move(found.statistics.values), found.statistics.names.size(), rows);
  }
  return found;
}

}  // namespace bmod
