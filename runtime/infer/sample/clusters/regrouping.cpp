#include "runtime/infer/sample/clusters/regrouping.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/base/run.hpp"
#include "runtime/infer/diagnose/pareto.hpp"
#include "stdlib/distributions/numerics/draws.hpp"

namespace bmod::clusters {
namespace {

using Chances = std::array<double, Regrouping::most_groups>;

// Runs of neighbours, cut anywhere or at wide gaps. Now and then the two ends are one wide group.
std::vector<Chances> first_guess(std::span<const double> data, std::size_t groups, Rng& rng) {
  const bool joins_ends = data.size() > groups && rng.below(5) == 0;
  std::vector<double> gaps(data.size() - 1);
  std::vector<bool> is_cut(data.size());
  for (std::size_t cut = joins_ends ? 0 : 1; cut < groups; ++cut) {
    const bool likes_gaps = rng.below(2) == 0;
    for (std::size_t i = 0; i < gaps.size(); ++i)
      gaps[i] = is_cut[i + 1] ? 0 : likes_gaps ? (data[i + 1] - data[i]) / (data.back() - data[0]) + 1e-9 : 1;
    is_cut[1 + draw_position(rng, gaps)] = true;
  }
  std::vector<Chances> chances(data.size());
  for (std::size_t i = 0, group = 0; i < data.size(); ++i) chances[i][(group += is_cut[i] ? 1 : 0) % groups] = 1;
  return chances;
}

// A step of expectation and maximisation.
void refine(std::span<const double> data, std::size_t groups, bool share_scale, double least_squares,
            std::vector<Chances>& chances) {
  constexpr double least_chance = 1e-12;
  std::array<Cluster, Regrouping::most_groups> found;
  double squares = 0;
  for (std::size_t g = 0; g < groups; ++g) {
    for (std::size_t i = 0; i < data.size(); ++i) {
      if (chances[i][g] > 0) found[g].add(data[i], chances[i][g]);
    }
    squares += found[g].squares;
  }
  Chances peaks{}, falls{};
  for (std::size_t g = 0; g < groups; ++g) {
    falls[g] = share_scale ? static_cast<double>(data.size()) / (squares + least_squares) / 2
                           : found[g].count / (found[g].squares + least_squares) / 2;
    peaks[g] = std::log(found[g].count) + std::log(falls[g]) / 2;
  }
  for (std::size_t i = 0; i < data.size(); ++i) {
    const std::span<double> row(chances[i].data(), groups);
    for (std::size_t g = 0; g < groups; ++g)
      row[g] = peaks[g] - falls[g] * (data[i] - found[g].mean) * (data[i] - found[g].mean);
    const double top = std::ranges::max(row);
    double total = 0;
    for (double& x : row) total += x = x == top ? 1 : x > top - 27 ? std::exp(x - top) : least_chance;
    for (double& x : row) x /= total;
  }
  count_work(20 * groups * data.size());
}

}  // namespace

Regrouping::Regrouping(std::span<const double> data, std::size_t groups, bool share_scale, Rng& rng)
    : groups_(groups), fits_{std::vector(data.size(), Chances{1})} {
  constexpr std::uint64_t most_steps = 5;
  const double range = data.back() - data.front();
  for (std::size_t used = 2; used <= std::min(groups, data.size()) && range > 0; ++used) {
    std::vector<Chances>& chances = fits_.emplace_back(first_guess(data, used, rng));
    const double least_sd = range * std::exp(-2 - 5 * rng.uniform());
    for (std::uint64_t steps = 1 + rng.below(most_steps); steps > 0; --steps)
      refine(data, used, share_scale, least_sd * least_sd, chances);
  }
}

Index Regrouping::draw(Rng& rng) const {
  Index order = consecutive(groups_), labels;
  shuffle(rng, order);
  for (const Chances& row : fits_[rng.below(fits_.size())])
    labels.push_back(order[draw_position(rng, std::span(row).first(groups_))]);
  return labels;
}

// Any fit may have given them, with its groups in any order.
double Regrouping::log_chance(const Index& labels) const {
  std::vector<double> ways;
  for (const std::vector<Chances>& fit : fits_) {
    std::array<Chances, most_groups> logs{}, products;
    products.fill({1, 1, 1, 1});
    for (std::size_t i = 0; i < labels.size(); ++i) {
      for (std::size_t g = 0; g < groups_; ++g) {
        double& product = products[labels[i]][g];
        if ((product *= fit[i][g]) < 1e-200 && product > 0) logs[labels[i]][g] += std::log(std::exchange(product, 1));
      }
    }
    for (std::size_t label = 0; label < groups_; ++label) {
      for (std::size_t g = 0; g < groups_; ++g) logs[label][g] += std::log(products[label][g]);
    }
    Index order = consecutive(groups_);
    do {
      double& way = ways.emplace_back(0);
      for (std::size_t label = 0; label < groups_; ++label) way += logs[label][order[label]];
    } while (std::ranges::next_permutation(order).found);
  }
  return std::ranges::max(ways) > -infinity ? log_mean_exp(ways) : -infinity;
}

}  // namespace bmod::clusters
