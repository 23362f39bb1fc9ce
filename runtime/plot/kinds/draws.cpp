// The draws themselves: in the order taken, and each quantity against each other.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/graph/math.hpp"
#include "runtime/plot/chains.hpp"
#include "runtime/plot/profile.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_traces = 8, most_trace_points = 3000;
constexpr std::size_t most_paired = 6, most_scattered = 1000;

Index divergent_rows(const Draws& draws) {
  const std::vector<std::string>& names = draws.statistics.names;
  const auto k = static_cast<std::size_t>(std::ranges::find(names, "divergent__") - names.begin());
  Index rows;
  for (std::uint32_t row = 0; k < names.size() && row < draws.count; ++row) {
    if (draws.statistics.values[row * names.size() + k] != 0) rows.push_back(row);
  }
  return rows;
}

Panel trace_panel(const Subject& subject, const Draws& draws) {
  const std::size_t chains = std::max<std::size_t>(1, draws.chains), length = draws.count / chains;
  Panel panel{.title = subject.shown(), .x = {.title = draws.chains > 0 ? "iteration" : "draw", .whole = true}};
  for (std::size_t chain = 0; chain < chains; ++chain) {
    Mark& line = panel.marks.emplace_back(chain_line(chain, chains));
    for (const std::uint32_t i : thinned(length, std::clamp<std::size_t>(most_trace_points / chains, 2, 1000)))
      line.add(i + 1, draws.values[i * chains + chain]);
  }
  panel.remark = mixing_remark(draws);
  Mark divergent{Mark::Kind::points, {.weight = 0.7}, "divergent"};
  for (const std::size_t row : divergent_rows(draws)) {
    const std::size_t iteration = row / chains + 1;
    divergent.add(static_cast<double>(iteration), draws.values[row]);
  }
  if (!divergent.x.empty()) panel.marks.push_back(std::move(divergent));
  panel.cover_marks();
  panel.y.whole = subject.values.data.range().whole;
  panel.x.pad(0.01);
  panel.y.pad();
  return panel;
}

double correlation(std::span<const double> a, std::span<const double> b) {
  const auto mean = [](std::span<const double> x) {
    return std::accumulate(x.begin(), x.end(), 0.0) / static_cast<double>(x.size());
  };
  const double mean_a = mean(a), mean_b = mean(b);
  double aa = 0, bb = 0, ab = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    aa += (a[i] - mean_a) * (a[i] - mean_a);
    bb += (b[i] - mean_b) * (b[i] - mean_b);
    ab += (a[i] - mean_a) * (b[i] - mean_b);
  }
  return ab / std::sqrt(aa * bb);
}

Panel scatter_panel(std::span<const double> x, std::span<const double> y, Scale across, Scale up,
                    const Index& divergent) {
  Panel panel{.x = std::move(across), .y = std::move(up)};
  if (const double r = correlation(x, y); std::isfinite(r))
    panel.remark = fmt::format("r = {:.2f}", std::abs(r) < 0.005 ? 0 : r);
  const auto scatter = [&](const Index& rows, Mark points) {
    for (const std::uint32_t i : rows) {
      if (x[i] >= panel.x.low && x[i] <= panel.x.high && y[i] >= panel.y.low && y[i] <= panel.y.high)
        points.add(x[i], y[i]);
    }
    panel.marks.push_back(std::move(points));
  };
  scatter(thinned(x.size(), most_scattered), {Mark::Kind::points, {0, 0.3, 0.5}});
  if (!divergent.empty()) scatter(divergent, {Mark::Kind::points, {1, 1, 0.8}, "divergent"});
  return panel;
}

// Draws can be paired only if they come from one run.
Draws paired_draws(const PlotCall& call, std::span<const Subject> elements) {
  std::vector<Expr> pieces;
  for (const Subject& element : elements) pieces.push_back(element.values.data);
  const Expr all = concat(std::move(pieces));
  check_processes(call.inference(), {&all, 1}, {}, false);
  if (call.options.rest().size() == 1) return elements[0].posterior->draws(all);
  for (const Argument* argument : call.options.rest()) {
    if (!argument->value.object()) continue;
    throw Error("a pairs plot needs unknowns that can be drawn together, but `{}` is a distribution",
                argument->span.text())
        .hint("name the unknowns themselves, with using=\"prior\" for their prior")
        .at(argument->span);
  }
  return Posterior(call.inference(), all, call.viewpoint).draws(all);
}

}  // namespace

PendingFigure trace_plot(const PlotCall& call) {
  Figure figure;
  const std::vector<Subject> elements = elements_of(call.uncertain_subjects("trace"), most_traces, figure);
  return [=]() mutable {
    bool has_chains = false;
    for (const Subject& element : elements) {
      const Draws draws = element.posterior->draws(element.values.data);
      has_chains = has_chains || draws.chains > 0;
      figure.panels.push_back(trace_panel(element, draws));
    }
    figure.aspect = elements.size() == 1 ? 0.4 : 0.2;
    figure.notes.emplace_back(has_chains
                                  ? "Draws after warm-up. If the chains have mixed, they overlap and none drifts."
                                  : "These draws come from no Markov chain. For chains, set method = \"mcmc\".");
    return figure;
  };
}

PendingFigure pairs_plot(const PlotCall& call) {
  Figure figure;
  const std::vector<Subject> elements = elements_of(call.uncertain_subjects("pairs"), most_paired, figure);
  const std::size_t n = elements.size();
  if (n < 2) throw Error("a pairs plot needs two unknowns or more").hint("write plot a, b, kind=\"pairs\"");
  const Draws draws = paired_draws(call, elements);
  return [=]() mutable {
    figure.panels.resize(n * n);
    std::vector<std::vector<double>> columns;
    for (std::size_t row = 0; row < n; ++row) {
      columns.push_back(column_of(draws.values, n, row));
      Profile profile = profile_of(elements[row]);
      profile.element = Element::number;  // a truth value lies at 0 or 1, as in the scatter
      Panel& own = figure.panels[row * n + row] = density_panel({&profile, 1}, std::array{Ink{0}}, profile.view);
      own.title = own.x.title = elements[row].shown();
      own.y.is_labelled = false;
      for (std::size_t k = 0; k < row; ++k) {
        Panel& panel = figure.panels[row * n + k] =
            scatter_panel(columns[k], columns[row], figure.panels[k * n + k].x, own.x, divergent_rows(draws));
        panel.y.is_labelled = k == 0;
      }
      for (std::size_t k = 0; k <= row; ++k) figure.panels[row * n + k].x.is_labelled = row + 1 == n;
    }
    figure.columns = n;
    figure.aspect = 0.8;
    figure.notes.push_back(fmt::format("{} draws, with each quantity's own distribution on the diagonal.",
                                       std::min(draws.count, most_scattered)));
    return figure;
  };
}

}  // namespace bmod
