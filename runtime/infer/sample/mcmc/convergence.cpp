#include "runtime/infer/sample/mcmc/convergence.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/series.hpp"
#include "runtime/infer/diagnose/split_chains.hpp"
#include "runtime/infer/forward.hpp"

namespace bmod::mcmc {
namespace {

constexpr double split_r_hat = 1.05;
constexpr double beyond_steps = 1e12;  // a chain that has drifted so far may be held still by rounding

std::vector<double> column_of(const Points& points, std::size_t column) {
  const std::size_t width = points.width();
  std::vector<double> values(points.count);
  for (std::size_t row = 0; row < points.count; ++row) values[row] = points.values[row * width + column];
  return values;
}

struct Named {
  const Unknown& unknown;
  std::string name;
};

Named named(const Part& part, std::size_t column) {
  auto unknown = part.unknowns.begin();
  for (; column >= unknown->node.size(); ++unknown) column -= unknown->node.size();
  return {*unknown, unknown->element_name(column)};
}

const Unknown* improper_prior(const Part& part) {
  const auto is_improper = [](const Unknown& unknown) {
    return unknown.prior.is(FamilyId::flat) ? unknown.has_improper_prior() : !unknown.prior.is_normalised();
  };
  const auto found = std::ranges::find_if(part.unknowns, is_improper);
  return found == part.unknowns.end() ? nullptr : &*found;
}

// A chain that drifts for ever is stopped by overflow, and may then seem to mix between the limits.
bool has_run_away(std::span<const double> values) {
  return std::ranges::any_of(values,
                             [](double x) { return !(std::abs(x) < 1e100) || (x != 0 && std::abs(x) < 1e-200); });
}

Diagnostic improper_posterior(const Named& drifting, const Unknown& improper) {
  const Unknown& blamed = drifting.unknown.prior.is_normalised() ? improper : drifting.unknown;
  return {fmt::format("the posterior seems to be improper: the chains drift in `{}` and do not settle", drifting.name),
          fmt::format("give `{}` a proper prior, or add data that pin it down", blamed.name), blamed.span};
}

Diagnostic disagreement(const Named& split, double r_hat, std::span<const double> values, std::size_t chains,
                        bool is_cut_short) {
  const char* hint = is_cut_short ? "the run was cut short: raise `draws` or `time_limit`"
                                  : "the posterior may have several modes: rule some out, as `Ordered` does for the "
                                    "components of a mixture";
  if (chains == 1) {
    return {fmt::format("the two halves of the chain disagree about `{}` (R-hat is {:.3g})", split.name, r_hat), hint,
            split.unknown.span};
  }
  std::vector<double> means(chains);
  const std::size_t rows = values.size() / chains;
  for (std::size_t i = 0; i < rows * chains; ++i) means[i % chains] += values[i] / rows;
  const auto [low, high] = std::ranges::minmax(means);
  return {fmt::format("the chains disagree about `{}` (R-hat is {:.3g}): their means run from {:.4g} to {:.4g}",
                      split.name, r_hat, low, high),
          hint, split.unknown.span};
}

// Names the element whose values at the divergences are most to one side of its others.
Diagnostic divergence(const Part& part, const Points& points, std::span<const Transition> transitions,
                      std::size_t count) {
  std::size_t culprit = 0;
  double farthest = 0, place = 0;
  for_each_column(concat(points.nodes), points, [&](std::size_t column, std::span<const double> values) {
    std::vector<double> diverged;
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (transitions[row].outcome.diverged) diverged.push_back(values[row]);
    }
    std::ranges::nth_element(diverged, diverged.begin() + count / 2);
    const double median = diverged[count / 2];
    const auto side = [&](double x) { return (x < median) - (x > median); };
    const double distance = std::abs(std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(), side));
    if (distance >= farthest) culprit = column, farthest = distance, place = median;
  });
  const Named where = named(part, culprit);
  return {fmt::format("{} of {} transitions diverged, even with a smaller step, typically where `{}` is near {:.3g}",
                      count, points.count, where.name, place),
          "the posterior is too sharply curved there to be explored: a firmer prior may keep it away",
          where.unknown.span};
}

}  // namespace

std::optional<std::size_t> frozen_column(const Density& density, const States& draws, std::size_t chains) {
  constexpr std::size_t least_iterations = 10;
  constexpr double rounding = 1e-14;
  if (draws.count < least_iterations * chains) return std::nullopt;
  const std::size_t d = density.dimension();
  const auto moves = [&](std::size_t i) {
    for (std::size_t row = chains; row < draws.count; ++row) {
      const double first = draws.free[row % chains * d + i];
      if (std::abs(draws.free[row * d + i] - first) > rounding * std::abs(first)) return true;
    }
    return false;
  };
  const std::vector<std::size_t>& offsets = density.space().offsets;
  for (std::size_t k = 0, column = 0; k + 1 < offsets.size(); column += density.centring().values[k++].size()) {
    for (std::size_t i = offsets[k]; i < offsets[k + 1]; ++i) {
      if (!moves(i)) return column + i - offsets[k];
    }
  }
  return std::nullopt;
}

bool is_cramped(Ensemble& ensemble) {
  constexpr std::size_t most_dimensions = 48;
  constexpr double long_step = 100, least_change = 0.5;  // in the metric's sds; of the log density
  Density& density = ensemble.density();
  const std::size_t d = density.dimension();
  if (d < 2 || d > most_dimensions) return false;
  const States states = ensemble.states();
  std::vector<double> slopes;
  const std::vector<double> heights = density.log_densities(states, slopes);
  for (std::size_t i = 0; i < d; ++i) {
    const double step = long_step * ensemble.metric().conditional_sd(i);
    States moved = states;
    for (std::size_t k = 0; k < states.count; ++k) moved.free[k * d + i] += k % 2 == 0 ? step : -step;
    const auto is_level = [&](double a, double b) { return std::abs(a - b) < least_change; };
    if (std::ranges::equal(density.log_densities(moved, slopes), heights, is_level)) return true;
  }
  return false;
}

// Ranking a column costs several times as much as its plain R-hat and ESS, so only the worst by those are ranked.
Convergence assess(const Part& part, const Points& points, std::span<const Transition> transitions) {
  constexpr std::size_t suspects = 2;
  Convergence worst{.ess = infinity};
  worst.divergences = std::ranges::count_if(transitions, [](const Transition& t) { return t.outcome.diverged; });
  const bool may_run_away = improper_prior(part) != nullptr;
  std::vector<std::pair<double, std::size_t>> by_ess, by_r_hat;
  for_each_column(concat(points.nodes), points, [&](std::size_t column, std::span<const double> values) {
    // A scale that only underflow has stopped is held by a spike that rounding made.
    if (std::ranges::all_of(values, [](double x) { return x > 0 && x < 1e-290; })) worst.frozen = column;
    if (may_run_away && !worst.runaway && has_run_away(values)) worst.runaway = column;
    const SplitChains halves(values, points.chains);
    const double r_hat = halves.is_too_short() ? 1 : halves.r_hat();
    by_ess.emplace_back(halves.ess(), column);
    by_r_hat.emplace_back(std::isnan(r_hat) ? -infinity : -r_hat, column);
  });
  std::vector<std::size_t> columns;
  for (auto* ranking : {&by_ess, &by_r_hat}) {
    std::ranges::sort(*ranking);
    for (std::size_t k = 0; k < std::min(suspects, ranking->size()); ++k) {
      if (std::ranges::count(columns, (*ranking)[k].second) == 0) columns.push_back((*ranking)[k].second);
    }
  }
  for (const std::size_t column : columns) {
    const Mixing found = mixing({column_of(points, column), {}, points.chains});
    if (found.bulk_ess < worst.ess) worst.ess = found.bulk_ess, worst.slowest = column;
    if (found.r_hat > worst.r_hat) worst.r_hat = found.r_hat, worst.most_split = column;
  }
  return worst;
}

std::optional<Diagnostic> doubt_about(const Convergence& convergence, const Part& part, const Points& points,
                                      std::span<const Transition> transitions, bool is_cut_short) {
  const Unknown* improper = improper_prior(part);
  if (convergence.runaway) return improper_posterior(named(part, *convergence.runaway), *improper);
  if (convergence.frozen) {
    const Named still = named(part, *convergence.frozen);
    if (improper) return improper_posterior(still, *improper);
    return Diagnostic{fmt::format("the chains cannot move in `{}`, which stays at {:.4g}", still.name,
                                  points.values[*convergence.frozen]),
                      "its posterior is narrower than rounding allows, or has a spike: centre and scale the data, or "
                      "firm up the priors",
                      still.unknown.span};
  }
  if (convergence.r_hat > split_r_hat) {
    const Named split = named(part, convergence.most_split);
    const std::vector<double> values = column_of(points, convergence.most_split);
    // Chains in different modes each keep still. Chains that drift differ from their own earlier selves.
    const auto drifts = [&](std::size_t chain) {
      std::vector<double> own;
      for (std::size_t row = chain; row < values.size(); row += points.chains) own.push_back(values[row]);
      return r_hat_of({own, {}, 1}) > 1.1 || std::abs(own.back()) > beyond_steps;
    };
    const bool is_drifting =
        improper && !is_cut_short && std::ranges::any_of(std::views::iota(std::size_t{0}, points.chains), drifts);
    return is_drifting ? improper_posterior(split, *improper)
                       : disagreement(split, *convergence.r_hat, values, points.chains, is_cut_short);
  }
  if (convergence.divergences > 0) return divergence(part, points, transitions, convergence.divergences);
  return std::nullopt;
}

DrawStatistics statistics_of(std::span<const Transition> transitions) {
  DrawStatistics table{
      {"lp__", "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__"}};
  for (const auto& [outcome, log_density, energy] : transitions) {
    table.values.insert(table.values.end(), {log_density, outcome.acceptance, outcome.step, 1.0 * outcome.depth,
                                             1.0 * outcome.gradients, 1.0 * outcome.diverged, energy});
  }
  return table;
}

}  // namespace bmod::mcmc
