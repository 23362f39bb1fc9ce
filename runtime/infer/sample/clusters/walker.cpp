#include "runtime/infer/sample/clusters/walker.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/base/run.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/special.hpp"
#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/sample/clusters/regrouping.hpp"
#include "stdlib/distributions/numerics/draws.hpp"

namespace bmod::clusters {

Tools::Tools(Structure found)
    : structure(std::move(found)),
      program({&structure.free, 1}, std::array{sum(structure.log_priors), structure.log_sds, structure.mean_centres,
                                               structure.mean_sds, structure.weights.concentrations}),
      steps(structure.free.size(), 1.0) {
  for (std::size_t scale = 0; scale < structure.scale_count; ++scale) tables.emplace_back(structure, scale);
}

Walker::Walker(Tools& tools, std::vector<double> data, std::size_t runs, Key seed)
    : tools_(tools),
      structure_(tools.structure),
      rng_(seed),
      data_(std::move(data)),
      labels_(consecutive(data_.size())) {
  constexpr int most_tries = 20;
  for (std::uint32_t& label : labels_) label = label * runs / labels_.size();
  count_rows(labels_, state_);
  state_.free.resize(structure_.free.size());
  for (int attempt = 0; attempt < most_tries && !has_density(); ++attempt) {
    rng_.fill_normal(state_.free);
    weigh(state_);
    for (std::size_t scale = 0; scale < structure_.scale_count; ++scale) propose_scale(scale, state_);
    weigh(state_);
  }
}

void Walker::count_rows(const Index& labels, State& state) const {
  state.clusters.assign(structure_.components, {});
  for (std::size_t i = 0; i < labels.size(); ++i) state.clusters[labels[i]].add(data_[i]);
}

void Walker::weigh(State& state) {
  const Weights& weights = structure_.weights;
  const std::size_t components = structure_.components;
  for (std::size_t i = 0; i < state.free.size(); ++i)
    std::fill_n(tools_.program.input() + i * lanes, lanes, state.free[i]);
  tools_.program.run();
  const auto output = [&](std::size_t block, std::size_t i) {
    return tools_.program.output()[(1 + block * components + i) * lanes];
  };
  state.height = tools_.program.output()[0];
  state.log_sds.resize(components);
  state.priors.resize(components);
  state.concentrations.assign(weights.share_count(), 0);
  for (std::size_t k = 0; k < components; ++k) {
    const double log_sd = state.log_sds[k] = std::clamp(output(0, k), -farthest_log_sd, farthest_log_sd);
    state.priors[k] = {output(1, k), output(2, k) * output(2, k)};
    const Cluster& rows = state.clusters[k];
    if (std::isnan(log_sd) || !(output(2, k) >= 0)) state.height = -infinity;
    if (rows.count == 0) continue;
    state.height +=
        rows.count * weights.log_factors[k] + log_likelihood(rows, state.priors[k], log_sd, std::exp(2 * log_sd));
    for (const std::size_t share : weights.shares_of[k]) state.concentrations[share] += rows.count;
  }
  for (std::size_t share = 0; const std::size_t end : weights.group_ends) {
    double total = 0, rows = 0;
    for (; share < end; ++share) {
      const double own = output(3, share), count = state.concentrations[share];
      state.height += own > 0 ? special::log_rising(own, count) : -infinity;
      total += own;
      rows += count;
      state.concentrations[share] += own;
    }
    state.height -= special::log_rising(total, rows);
  }
  if (!std::isfinite(state.height)) state.height = -infinity;
}

bool Walker::accept(State& proposed, double log_correction) {
  weigh(proposed);
  if (!(proposed.height - state_.height + log_correction > -rng_.exponential())) return false;
  std::swap(state_, proposed);
  return true;
}

// Gives the log density of the proposal.
double Walker::propose_scale(std::size_t scale, State& proposed) {
  ScaleTable& table = tools_.tables[scale];
  table.weigh(proposed.clusters, proposed.priors);
  return table.log_density(proposed.free[scale] = table.draw(rng_));
}

void Walker::regroup() {
  const std::size_t groups = std::min(structure_.components, std::array<std::size_t, 4>{2, 2, 3, 4}[rng_.below(4)]);
  Index chosen = consecutive(structure_.components), rows, before;
  for (std::size_t k = 0; k < groups; ++k) std::swap(chosen[k], chosen[k + rng_.below(chosen.size() - k)]);
  chosen.resize(groups);
  std::vector<double> data;
  for (std::uint32_t i = 0; i < labels_.size(); ++i) {
    const auto place = std::ranges::find(chosen, labels_[i]);
    if (place == chosen.end()) continue;
    rows.push_back(i);
    before.push_back(place - chosen.begin());
    data.push_back(data_[i]);
  }
  if (rows.empty()) return;
  Index scales;
  for (const std::size_t k : chosen) {
    const std::optional<std::size_t> scale = structure_.scale_of[k];
    if (scale && std::ranges::count(scales, *scale) == 0) scales.push_back(*scale);
  }

  const Regrouping regrouping(data, groups, scales.size() <= 1, rng_);
  const Index after = regrouping.draw(rng_);
  Index labels = labels_;
  for (std::size_t i = 0; i < rows.size(); ++i) labels[rows[i]] = chosen[after[i]];
  proposed_ = state_;
  count_rows(labels, proposed_);
  double log_correction = regrouping.log_chance(before) - regrouping.log_chance(after);
  for (const std::size_t scale : scales) {
    tools_.tables[scale].weigh(state_.clusters, state_.priors);
    log_correction += tools_.tables[scale].log_density(state_.free[scale]);
    log_correction -= propose_scale(scale, proposed_);
  }
  if (accept(proposed_, log_correction)) labels_ = std::move(labels);
}

// Their scales go with them, if those are their own.
void Walker::swap_components() {
  const auto a = static_cast<std::uint32_t>(rng_.below(structure_.components)),
             b = static_cast<std::uint32_t>(rng_.below(structure_.components));
  if (a == b) return;
  proposed_ = state_;
  std::swap(proposed_.clusters[a], proposed_.clusters[b]);
  if (structure_.scale_count == structure_.components) std::swap(proposed_.free[a], proposed_.free[b]);
  if (!accept(proposed_, 0)) return;
  for (std::uint32_t& label : labels_) label = label == a ? b : label == b ? a : label;
}

void Walker::step(std::size_t coordinate, double adaptation) {
  constexpr double wanted_acceptance = 0.4;
  double& length = tools_.steps[coordinate];
  proposed_ = state_;
  proposed_.free[coordinate] += length * std::exp(rng_.normal()) * rng_.normal();
  length *= std::exp(adaptation * ((accept(proposed_, 0) ? 1 : 0) - wanted_acceptance));
}

// Given a draw of the shares and the means.
void Walker::draw_labels(std::vector<double>& draws) {
  const Weights& weights = structure_.weights;
  const std::size_t components = structure_.components;
  std::vector<double> log_shares, means(components), peaks(components), falls(components), chances(components);
  for (const std::size_t end : weights.group_ends) {
    const std::size_t first = log_shares.size();
    while (log_shares.size() < end) log_shares.push_back(rng_.log_gamma(state_.concentrations[log_shares.size()]));
    const std::span<double> group = std::span(log_shares).subspan(first);
    const double log_total = log_mean_exp(group) + std::log(static_cast<double>(group.size()));
    for (double& x : group) x -= log_total;
  }
  for (std::size_t k = 0; k < components; ++k) {
    const Cluster& rows = state_.clusters[k];
    const auto [centre, prior_variance] = state_.priors[k];
    const double variance = std::exp(2 * state_.log_sds[k]), left = variance / (variance + rows.count * prior_variance);
    means[k] = std::lerp(rows.mean, centre, left) + std::sqrt(left * prior_variance) * rng_.normal();
    falls[k] = 0.5 / variance;
    peaks[k] = weights.log_factors[k] - state_.log_sds[k];
    for (const std::size_t share : weights.shares_of[k]) peaks[k] += log_shares[share];
  }

  const std::size_t first = draws.size();
  append_row(draws, state_.free);
  append_row(draws, means);
  for (const double x : log_shares) draws.push_back(std::clamp(std::exp(x), 1e-300, 1 - 0x1p-53));
  if (structure_.is_ordered) {
    Index order = consecutive(components);
    std::ranges::sort(order, {}, [&](std::size_t k) { return means[k]; });
    double *free = &draws[first], *sorted = free + state_.free.size(), *shares = sorted + components;
    const std::vector<double> unsorted(shares, shares + log_shares.size());
    for (std::size_t k = 0; k < components; ++k) {
      sorted[k] = means[order[k]];
      if (structure_.scale_count == components) free[k] = state_.free[order[k]];
      if (!unsorted.empty()) shares[weights.shares_of[k][0]] = unsorted[weights.shares_of[order[k]][0]];
    }
  }

  for (std::size_t i = 0; i < labels_.size(); ++i) {
    const double y = data_[i];
    for (std::size_t k = 0; k < components; ++k) chances[k] = peaks[k] - falls[k] * (y - means[k]) * (y - means[k]);
    const double top = std::ranges::max(chances);
    for (double& x : chances) x = x == top ? 1 : x > top - 40 ? std::exp(x - top) : 0;
    labels_[i] = draw_position(rng_, chances);
  }
  count_work(15 * components * labels_.size());
  count_rows(labels_, state_);
  weigh(state_);
}

void Walker::advance(double adaptation, std::vector<double>& draws) {
  constexpr std::size_t most_swept_rows = 600;
  poll_interrupt();
  for (std::size_t k = 0; k < structure_.components; ++k) swap_components();
  for (std::size_t k = 0; k < (structure_.components + 3) / 4; ++k) regroup();
  for (std::size_t scale = 0; scale < structure_.scale_count; ++scale) {
    proposed_ = state_;
    const double forward = propose_scale(scale, proposed_);
    accept(proposed_, tools_.tables[scale].log_density(state_.free[scale]) - forward);
  }
  for (std::size_t i = 0; i < structure_.scale_count; ++i) step(i, adaptation);
  // Groups that overlap trade rows by small steps, which cost far less than the moves above.
  const std::size_t sweeps = std::clamp<std::size_t>(most_swept_rows / (labels_.size() + 1), 1, structure_.components),
                    before = draws.size();
  for (std::size_t sweep = 0; sweep < sweeps; ++sweep) {
    for (std::size_t i = structure_.scale_count; i < state_.free.size(); ++i) {
      for (std::size_t round = 0; round < (sweeps < 3 ? 3 : 1); ++round) step(i, adaptation);
    }
    draws.resize(before);
    draw_labels(draws);
  }
}

std::vector<double> Walker::heights_with(const State& state, double y) {
  std::vector<double> heights;
  for (std::size_t k = 0; k < structure_.components; ++k) {
    proposed_ = state;
    proposed_.clusters[k].add(y);
    weigh(proposed_);
    heights.push_back(proposed_.height - state.height);
  }
  return heights;
}

double Walker::log_density_of_new(double y) {
  return log_mean_exp(heights_with(state_, y)) + std::log(static_cast<double>(structure_.components));
}

double Walker::log_density_of_latest() {
  State before = state_;
  Cluster& own = before.clusters[labels_[latest_]] = {};
  for (std::size_t i = 0; i < labels_.size(); ++i) {
    if (i != latest_ && labels_[i] == labels_[latest_]) own.add(data_[i]);
  }
  weigh(before);
  return log_mean_exp(heights_with(before, data_[latest_])) + std::log(static_cast<double>(structure_.components));
}

void Walker::add_row(double y) {
  const auto place = std::ranges::upper_bound(data_, y) - data_.begin();
  labels_.insert(labels_.begin() + place, draw_position(rng_, normalised_weights(heights_with(state_, y))));
  data_.insert(data_.begin() + place, y);
  latest_ = place;
  count_rows(labels_, state_);
  weigh(state_);
}

std::array<double, 4> Walker::summary() const {
  double used = 0, largest = 0, squares = 0, fit = 0;
  for (std::size_t k = 0; k < structure_.components; ++k) {
    const Cluster& rows = state_.clusters[k];
    used += rows.count > 0 ? 1 : 0;
    largest = std::max(largest, rows.count);
    squares += rows.squares;
    fit += rows.count * state_.log_sds[k];
  }
  return {fit, used, largest, squares};
}

bool Walker::has_collapsed() const {
  const double least_log_sd = std::log(1e-10 * (structure_.data.back() - structure_.data.front()));
  return std::ranges::any_of(consecutive(structure_.components), [&](std::size_t k) {
    return state_.clusters[k].count > 1 && state_.clusters[k].squares == 0 && state_.log_sds[k] < least_log_sd;
  });
}

}  // namespace bmod::clusters
