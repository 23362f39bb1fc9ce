#include "runtime/query/posterior/verdict.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/infer/diagnose/pareto.hpp"

namespace bmod {
namespace {

constexpr double enough_hits = 25, least_hits = 5, most_skew = 0.25;

// Independent draws are cheap, so a search for something rare goes further with them than with chains.
double rare_growth(std::size_t chains, double growth_so_far) {
  return growth_so_far < (chains > 0 ? 16 : 1000) ? 4 : 1;
}

std::string more_draws(const Scrutiny& scrutiny) {
  return scrutiny.can_grow ? "raise `time_limit`, or simplify the model"
                           : "raise `draws`, or leave it unset so that bmod draws enough";
}

// How many draws carry the mean of values that are not negative.
double contributors(const Series& series) {
  double total = 0, squares = 0;
  const double top = *std::max_element(series.values.begin(), series.values.end());
  for (std::size_t i = 0; i < series.values.size() && top > 0; ++i) {
    const double share = series.values[i] / top * (series.weights.empty() ? 1 : series.weights[i]);
    total += share;
    squares += share * share;
  }
  return squares > 0 ? total * total / squares : 0;
}

// Draws that meet too few of the values on their long side also give too small an error. So it is the error at a mean
// some two errors further that way.
// Gives the skew of the mean, which is about 1 over the root of the number of draws that its error rests on.
double allow_for_skew(const Series& series, Sampled& estimate) {
  if (!(estimate.error > 0)) return 0;
  double squares = 0, cubes = 0;
  for (std::size_t i = 0; i < series.values.size(); ++i) {
    const double weight = series.weights.empty() ? 1 / static_cast<double>(series.values.size()) : series.weights[i];
    const double term = weight * (series.values[i] - estimate.value) / estimate.error;
    squares += term * term;
    cubes += term * term * term;
  }
  if (!(squares > 0)) return 0;
  estimate.error *= std::sqrt(1 + 2 * std::min(std::abs(cubes) / (squares * squares), 1.0));
  return std::abs(cubes) / std::pow(squares, 1.5);
}

double misses(const Series& series) {
  std::vector<double> rests(series.values.begin(), series.values.end());
  for (double& rest : rests) rest = rest < 1 - 1e-9 ? 1 - rest : 0;
  return contributors({rests, series.weights});
}

Verdict judge_probability(const Series& series, Sampled& estimate, const Scrutiny& scrutiny) {
  // A chain that has met an event often meets it again at once.
  const double independent = series.chains > 0 ? std::min(estimate.ess / std::ssize(series.values), 1.0) : 1;
  const double met = contributors(series), hits = met * independent;
  // An event that every draw meets may still fail about as often as one draw in the run.
  if ((estimate.error == 0 && estimate.value == 0) ||
      (estimate.value > 1 - 1 / estimate.ess && misses(series) < enough_hits))
    estimate.error = std::max(estimate.error, 1 / estimate.ess);
  // A few weighted hits may all be light ones, and agree with each other.
  const bool is_weighted = series.chains == 0 && !series.weights.empty();
  if (hits >= (is_weighted ? 8 : 1) * enough_hits) return {};
  if (is_weighted && scrutiny.growth_so_far >= 256 && hits >= enough_hits) {
    estimate.error *= 2;  // the heavier ones are then still to come
    return {};
  }
  if (series.chains > 0) estimate.error *= 2;  // a few short visits do not show the long ones
  Verdict verdict{.growth = rare_growth(series.chains, scrutiny.growth_so_far)};
  if (hits < least_hits) {
    verdict.doubt = {fmt::format("the event is too rare to estimate: {} of {} draws met it",
                                 met == 0 ? "none" : fmt::format("about {:.0f}", met), series.values.size()),
                     "its probability is small, but these draws cannot say how small"};
  }
  return verdict;
}

// The most that one draw adds to the mean.
double largest_term(const Series& series, double mean) {
  double largest = 0;
  for (std::size_t i = 0; i < series.values.size(); ++i) {
    const double weight = series.weights.empty() ? 1 / static_cast<double>(series.values.size()) : series.weights[i];
    largest = std::max(largest, weight * std::abs(series.values[i] - mean));
  }
  return largest;
}

Verdict judge_tails(const Series& series, Sampled& estimate, const Scrutiny& scrutiny, Diagnostics& diagnostics) {
  const double shape = tail_shape(series.values, series.weights);
  // Values with no third moment mostly fall short of their mean, by what their tail holds beyond the largest of them.
  if (shape > 1.0 / 3 && shape < most_pareto_k)
    estimate.error += largest_term(series, estimate.value) * shape / (1 - shape);
  // The shape is itself uncertain, and independent draws are cheap enough for a second look.
  const bool looks_again = shape > 0.5 && series.chains == 0 && series.weights.empty() && scrutiny.growth_so_far < 16;
  if (shape < most_pareto_k) return {.growth = looks_again ? 4.0 : 1.0};
  diagnostics.pareto_k = std::max(diagnostics.pareto_k, std::optional(shape));
  return {
      Diagnostic{fmt::format("this mean is ruled by rare, huge draws (Pareto k is {:.2f}), and may not exist", shape),
                 "ask for a median, an interval or a probability instead"},
      scrutiny.growth_so_far < 16 ? 4.0 : 1.0};
}

// Values that span many powers of ten may have a light tail, and yet one draw outweighs all the others.
Verdict judge_carriers(const Series& series, const Scrutiny& scrutiny) {
  std::vector<double> sizes(series.values.size());
  std::ranges::transform(series.values, sizes.begin(), [](double x) { return std::abs(x); });
  const double carriers = contributors({sizes, series.weights});
  if (!(carriers > 0 && carriers < least_hits) || sizes.size() < 100) return {};
  return {Diagnostic{fmt::format("this mean rests on about {:.0f} of {} draws", carriers, sizes.size()),
                     "if it is a mean likelihood, observe the data and ask for `log_evidence`"},
          rare_growth(series.chains, scrutiny.growth_so_far)};
}

// What the draws may have left out is part of the error.
Verdict judge_branches(const Series& series, Sampled& estimate, const Scrutiny& scrutiny) {
  const double unmet = scrutiny.unmet_share, allowed = std::max(estimate.error, 1e-3 * std::abs(estimate.value));
  if (std::isfinite(unmet)) estimate.error = std::hypot(estimate.error, unmet);
  if (!(unmet > allowed)) return {};
  return {Diagnostic{fmt::format("a rare branch, which few or none of {} draws took, may move this mean by {:.1g}",
                                 series.values.size(), unmet),
                     "ask for its probability, and for the mean given that it is taken"},
          std::isfinite(unmet) ? rare_growth(series.chains, scrutiny.growth_so_far) : 1};
}

// With few draws beyond a quantile, they mostly fall short of it and agree with one another.
Verdict judge_far_quantile(const Sampled& estimate, const Scrutiny& scrutiny) {
  constexpr double most_growth = 256, telling_hits = 10;
  const double hits = scrutiny.statistic.rarest_tail * estimate.ess;
  if (hits >= enough_hits || estimate.ess < least_ess) return {};
  Verdict verdict{.growth = scrutiny.growth_so_far < most_growth ? std::clamp(1.2 * enough_hits / hits, 1.5, 8.0) : 1};
  if (hits < telling_hits) {
    verdict.doubt = {fmt::format("this quantile lies too far out: about {:.1g} effective draws are beyond it", hits),
                     scrutiny.can_grow ? "ask for a level nearer the middle" : more_draws(scrutiny)};
  }
  return verdict;
}

Verdict judge_mixing(const Series& series, const Sampled& estimate, const Scrutiny& scrutiny,
                     Diagnostics& diagnostics) {
  const std::optional<double> r_hat = series.chains > 0 ? r_hat_of(series) : std::nullopt;
  diagnostics.r_hat = std::max(diagnostics.r_hat, r_hat);
  diagnostics.ess = std::min(diagnostics.ess, estimate.ess);
  if (r_hat.value_or(1) > most_r_hat) {
    return {Diagnostic{fmt::format("the chains disagree about this answer (R-hat is {:.3f})", *r_hat),
                       more_draws(scrutiny)},
            scrutiny.growth_so_far < 64 ? 2.0 : 1.0};
  }
  if (estimate.ess >= least_ess) return {};
  return {
      Diagnostic{fmt::format("the draws are worth only {:.0f} independent ones for this answer, of the {:.0f} needed",
                             estimate.ess, least_ess),
                 more_draws(scrutiny)},
      std::clamp(1.2 * least_ess / estimate.ess, 1.25, 8.0)};
}

}  // namespace

void Verdict::merge(const Verdict& other) {
  if (!doubt) doubt = other.doubt;
  growth = std::max(growth, other.growth);
}

Diagnostic not_finite_at_some_draws() {
  return {"this is not a finite number at some of the draws",
          "look for a division by 0, or the log or root of a negative number"};
}

Verdict judge(const Series& series, Sampled& estimate, const Scrutiny& scrutiny, Diagnostics& diagnostics) {
  if (std::isnan(estimate.value) || (scrutiny.statistic.is_mean && std::isinf(estimate.value))) {
    return {not_finite_at_some_draws()};
  }
  const double skew = scrutiny.statistic.averages ? allow_for_skew(series, estimate) : 0;
  Verdict verdict;
  if (scrutiny.statistic.of_probability) {
    verdict = judge_probability(series, estimate, scrutiny);
  } else if (scrutiny.statistic.is_mean) {
    verdict = judge_tails(series, estimate, scrutiny, diagnostics);
    // A mean that a few huge draws carry gets no digit right.
    const bool is_independent = series.chains == 0 && series.weights.empty();
    if (is_independent && skew > most_skew && estimate.error > 0.2 * std::abs(estimate.value) && !verdict.doubt)
      verdict.merge({.growth = rare_growth(0, scrutiny.growth_so_far)});
  } else if (skew > most_skew && scrutiny.growth_so_far < 16) {
    verdict.growth = 4;
  }
  const Statistic& statistic = scrutiny.statistic;
  if (statistic.averages && !statistic.of_probability && !statistic.of_count && statistic.rarest_tail == 1)
    verdict.merge(judge_carriers(series, scrutiny));
  // A count that never varies in the draws may still do so about as often as one draw in the run.
  if (statistic.of_count) estimate.error = std::max(estimate.error, 1 / estimate.ess);
  verdict.merge(judge_far_quantile(estimate, scrutiny));
  verdict.merge(judge_branches(series, estimate, scrutiny));
  verdict.merge(judge_mixing(series, estimate, scrutiny, diagnostics));
  if (scrutiny.tolerance && estimate.error > *scrutiny.tolerance) {
    const double ratio = estimate.error / *scrutiny.tolerance;
    verdict.merge({Diagnostic{fmt::format("the Monte Carlo error is {:.2g}, above the tolerance of {:g}",
                                          estimate.error, *scrutiny.tolerance),
                              more_draws(scrutiny)},
                   std::min(1.1 * ratio * ratio, 100.0)});
  }
  return verdict;
}

}  // namespace bmod
