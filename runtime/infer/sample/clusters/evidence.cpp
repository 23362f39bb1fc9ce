#include "runtime/infer/sample/clusters/evidence.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "lang/graph/math.hpp"
#include "stdlib/distributions/numerics/draws.hpp"

namespace bmod::clusters {
namespace {

constexpr std::size_t chains = 12;

using ByChain = std::array<std::vector<double>, chains>;

// The log of the mean density of a row, from its log densities before and after it was seen. It ignores one chain.
double bridged(const ByChain& before, const ByChain& after, std::size_t ignored, double guess, int steps) {
  const auto mean_share = [&](const ByChain& logs, double sign) {
    double total = 1e-300, count = 0;
    for (std::size_t chain = 0; chain < chains; ++chain) {
      if (chain == ignored) continue;
      for (const double x : logs[chain]) total += 1 / (1 + std::exp(sign * (guess - x))), ++count;
    }
    return total / count;
  };
  for (int step = 0; step < steps; ++step) guess += std::log(mean_share(before, 1) / mean_share(after, -1));
  return guess;
}

// Each chain makes about so many iterations in all.
Estimates estimate(double iterations, Tools& tools, Key seed) {
  constexpr double most_error = 0.5;
  constexpr std::size_t settling = 4;
  std::vector<double> rows = tools.structure.data;
  Rng rng(seed);
  shuffle(rng, rows);
  std::vector<Walker> walkers;
  for (std::size_t chain = 0; chain < chains; ++chain)
    walkers.emplace_back(tools, std::vector<double>(), 1, combine(seed, chain));

  std::array<double, chains + 1> totals{};  // without each chain in turn, and then with all
  std::vector<double> unwanted;
  ByChain before;
  for (std::size_t seen = 0; seen <= rows.size(); ++seen) {
    // The first rows move the posterior most.
    const auto length =
        static_cast<std::size_t>(iterations / 2 / std::sqrt(static_cast<double>(rows.size() * (seen + 1))));
    ByChain after, next;
    for (std::size_t chain = 0; chain < chains; ++chain) {
      Walker& walker = walkers[chain];
      for (std::size_t k = 0; k < settling + length * 5 / 4; ++k, unwanted.clear()) {
        walker.advance(0, unwanted);
        if (k < settling + length / 4) continue;
        if (seen > 0) after[chain].push_back(walker.log_density_of_latest());
        if (seen < rows.size()) next[chain].push_back(walker.log_density_of_new(rows[seen]));
      }
      if (seen < rows.size()) walker.add_row(rows[seen]);
    }
    if (seen > 0) {
      const double by_all = bridged(before, after, chains, after[0].back(), 30);
      totals[chains] += by_all;
      for (std::size_t chain = 0; chain < chains; ++chain) totals[chain] += bridged(before, after, chain, by_all, 4);
    }
    before = std::move(next);
  }
  double squares = 0;
  for (const double total : totals) squares += std::pow(total - totals[chains], 2);
  // The jackknife's, widened as Student's t is.
  const double error = std::sqrt(squares * (chains - 1) / chains * (chains - 1) / (chains - 3));
  Estimates found{{totals[chains] - static_cast<double>(rows.size()) * std::log(2 * std::numbers::pi) / 2}, {error}};
  if (!(error < most_error))
    found.doubt = Diagnostic{"the chains disagree about the evidence of the mixture", "compare the models by `loo`"};
  return found;
}

}  // namespace

Estimates log_evidence_by_rows(Tools& tools, Key seed) {
  constexpr double iterations = 3000, fair_error = 0.3;
  const Estimates first = estimate(iterations, tools, seed);
  return first.errors[0] < fair_error ? first : estimate(4 * iterations, tools, seed + 1);
}

}  // namespace bmod::clusters
