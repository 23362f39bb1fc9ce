// The draws of all chains are ranked together. If the chains agree, the ranks within each are uniform.
#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/plot/chains.hpp"
#include "runtime/plot/checks/uniform_band.hpp"
#include "runtime/plot/groups.hpp"
#include "runtime/plot/sample.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_ranked = 12, runs_without_chains = 4;

// Between 0 and 1. Ties are broken at random.
std::vector<double> fractional_ranks(std::span<const double> values, Rng& rng) {
  std::vector<std::tuple<double, double, std::size_t>> sorted;
  for (std::size_t i = 0; i < values.size(); ++i) sorted.emplace_back(std::fmin(values[i], infinity), rng.uniform(), i);
  std::ranges::sort(sorted);
  std::vector<double> ranks(values.size());
  for (std::size_t k = 0; k < sorted.size(); ++k)
    ranks[std::get<2>(sorted[k])] = (static_cast<double>(k) + 0.5) / static_cast<double>(sorted.size());
  return ranks;
}

// What a usual chain is worth for its distribution function. It is found within each, so that chains which disagree do
// not widen the band that should expose them.
std::size_t worth_of_a_chain(std::span<const std::vector<double>> chains) {
  constexpr double least = 10, most = 5000;
  double worth = std::min(most, static_cast<double>(chains[0].size()));
  for (const double level : {0.1, 0.5, 0.9}) {
    std::vector<double> sizes;
    for (const std::vector<double>& ranks : chains) {
      const Expr below = less_equal(Expr(ranks), Sample(ranks).quantile(level));
      sizes.push_back(std::fmax(0, sample_mean({below.values(), {}, 1}).ess));
    }
    worth = std::min(worth, Sample(sizes).quantile(0.5));
  }
  return static_cast<std::size_t>(std::max(least, worth));
}

Panel rank_panel(const Subject& subject, const Draws& draws, double level, Rng& rng) {
  const std::size_t count = draws.chains > 1 ? draws.chains : runs_without_chains, length = draws.count / count;
  if (length < 4) throw Error("there are too few draws of `{}` to rank", subject.name).at(subject.span);
  const std::vector<double> ranks = fractional_ranks(draws.values, rng);
  std::vector<std::vector<double>> chains;
  for (std::size_t k = 0; k < count; ++k)
    chains.push_back(draws.chains > 1 ? column_of(ranks, count, k) : picked(ranks, consecutive(length, k * length)));
  const double share = 1 / static_cast<double>(count);
  const UniformBand band(worth_of_a_chain(chains), std::pow(level, share));
  // A chain is part of the whole that it is ranked in, so it strays a little less.
  Panel panel{subject.shown(), {"rank among all draws"}, {"ECDF − uniform"}, {band.region(std::sqrt(1 - share))}};
  for (std::size_t k = 0; k < count; ++k) {
    Mark& line = panel.marks.emplace_back(chain_line(k, count));
    line.ink.opacity = 1;
    if (draws.chains < 2) line.label.clear();
    band.trace(chains[k], line);
  }
  panel.remark = mixing_remark(draws);
  panel.cover_marks();
  panel.x.pad(0.02);
  panel.y.pad();
  return panel;
}

}  // namespace

PendingFigure rank_plot(const PlotCall& call) {
  Figure figure;
  const std::vector<Subject> elements = elements_of(call.uncertain_subjects("rank"), most_ranked, figure);
  return [=, &call, level = call.level()]() mutable {
    Rng rng(combine(call.inference().settings.seed, key_of("ranks")));
    for (const Subject& element : elements) {
      const Draws draws = element.posterior->draws(element.values.data);
      figure.panels.push_back(rank_panel(element, draws, level, rng));
      if (draws.chains < 2)
        figure.note_once(fmt::format(
            "Draws that come from no set of chains are cut into {} runs. For chains, set method = \"mcmc\".",
            runs_without_chains));
    }
    arrange_panels(figure);
    figure.notes.push_back(fmt::format(
        "If the chains have mixed, all lines of a panel stay in its band with probability about {:g}%.", 100 * level));
    return figure;
  };
}

}  // namespace bmod
