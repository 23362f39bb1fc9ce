// Three proportions on their triangle: a Dirichlet by its regions of highest density, and anything else by draws.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "lang/graph/math.hpp"
#include "runtime/plot/contour.hpp"
#include "runtime/plot/sample.hpp"
#include "runtime/plot/subject.hpp"

namespace bmod {
namespace {

constexpr double apex = std::numbers::sqrt3 / 2;

// The first proportion is 1 at the lower left, the second at the lower right, and the third at the top.
void add_proportions(Mark& mark, double second, double third) { mark.add(second + third / 2, apex * third); }

Panel triangle(const Subject& subject) {
  Panel panel{.x = {.low = -0.12, .high = 1.12}, .y = {.low = -0.12, .high = apex + 0.09}, .has_axes = false};
  Mark grid{.ink = {.opacity = 0.18, .weight = 0.5}, .is_detail = true}, sides{.ink = {.weight = 0.6}};
  for (int fifth = 0; fifth < 5; ++fifth) {
    const double p = fifth / 5.0;
    for (const auto& [a, b, c, d] : {std::array{p, 0.0, p, 1 - p}, {0, p, 1 - p, p}, {1 - p, 0, 0, 1 - p}}) {
      Mark& lines = fifth == 0 ? sides : grid;
      add_proportions(lines, a, b);
      add_proportions(lines, c, d);
      lines.lift_pen();
    }
    if (fifth == 0) continue;
    // Each side is numbered towards the corner that it measures.
    const std::string number = fmt::format("{:g}", p);
    panel.annotations.push_back({(1 - p) / 2, apex * (1 - p), number, Annotation::Anchor::end, true});
    panel.annotations.push_back({p, -0.03, number, Annotation::Anchor::middle, true});
    panel.annotations.push_back({1 - p / 2, apex * p, number, Annotation::Anchor::start, true});
  }
  panel.marks = {grid, sides};
  const auto name = [&](std::size_t k) { return subject.short_label(k); };
  panel.annotations.push_back({-0.06, -0.08, name(0), Annotation::Anchor::start});
  panel.annotations.push_back({1.06, -0.08, name(1), Annotation::Anchor::end});
  panel.annotations.push_back({0.5, apex + 0.05, name(2)});
  return panel;
}

// With u the third proportion and v the second's share of the rest, u and v are independent Betas. So a grid of their
// quantiles follows the mass however concentrated it is, and each cell's mass is known.
struct DirichletGrid {
  explicit DirichletGrid(const Expr& alpha) {
    constexpr std::size_t size = 121;
    constexpr double inside = 1e-9;
    std::vector<double> levels, shares;
    for (const double angle : evenly_spaced(0, std::numbers::pi, size)) {
      levels.push_back(std::clamp((1 - std::cos(angle)) / 2, inside, 1 - inside));
      shares.push_back(std::sin(angle));
    }
    const auto axis = [&](double a, double b) {
      return min(max(make_dist(FamilyId::beta, {a, b}).quantile(Expr(levels)), inside), 1 - inside)->values;
    };
    log_density.x = axis(alpha.value(2), alpha.value(0) + alpha.value(1));
    log_density.y = axis(alpha.value(1), alpha.value(0));
    for (std::size_t cell = 0; cell < size * size; ++cell) {
      const double u = log_density.x[cell / size], v = log_density.y[cell % size];
      const std::array p{(1 - u) * (1 - v), (1 - u) * v, u};
      double height = 0;
      for (std::size_t k = 0; k < 3; ++k) height += (alpha.value(k) - 1) * std::log(p[k]);
      log_density.heights.push_back(height);
      masses.push_back(shares[cell / size] * shares[cell % size]);
    }
  }

  Mark region_holding(double probability) const {
    const Mark outline = region_above(log_density, Sample(log_density.heights, masses).quantile(1 - probability));
    Mark region{Mark::Kind::region};
    for (std::size_t i = 0; i < outline.x.size(); ++i)
      add_proportions(region, (1 - outline.x[i]) * outline.y[i], outline.x[i]);
    return region;
  }

  HeightGrid log_density;
  std::vector<double> masses;
};

void add_dirichlet(const Subject& subject, const Expr& alpha, std::size_t series, Figure& figure) {
  std::vector<Mark>& marks = figure.panels[0].marks;
  if (alpha.is_all(1)) {
    marks.push_back({Mark::Kind::region, {series, 0.12}, subject.shown(), {0, 1, 0.5}, {0, 0, apex}});
    return figure.notes.push_back(fmt::format("{} is uniform over the triangle.", subject.shown()));
  }
  const DirichletGrid grid(alpha);
  for (const auto& [probability, opacity] : {std::pair{0.95, 0.2}, {0.8, 0.3}, {0.5, 0.55}}) {
    marks.push_back(grid.region_holding(probability));
    marks.back().ink = {series, opacity};
  }
  marks.back().label = subject.shown();
  Mark& mean = marks.emplace_back(Mark{Mark::Kind::points, {.weight = 0.8}, "mean"});
  const Expr proportions = alpha / sum(alpha);
  add_proportions(mean, proportions.value(1), proportions.value(2));
  figure.note_once("The shades are the smallest regions that hold 50%, 80% and 95%.");
}

void add_points(const Subject& subject, std::size_t series, Figure& figure) {
  const std::vector<double> rows =
      subject.posterior ? subject.posterior->draws(subject.values.data).values : subject.values.data->values;
  Mark points{Mark::Kind::points, subject.posterior ? Ink{series, 0.3, 0.5} : Ink{series, 1, 1.3}, subject.shown()};
  for (const std::size_t row : thinned(rows.size() / 3, 1500)) {
    const double a = rows[3 * row], b = rows[3 * row + 1], c = rows[3 * row + 2];
    if (!(std::min({a, b, c}) >= 0 && std::abs(a + b + c - 1) < 1e-6)) {
      throw Error("a simplex plot needs proportions that sum to 1, but `{}` can be [{:.3g}, {:.3g}, {:.3g}]",
                  subject.name, a, b, c)
          .at(subject.span);
    }
    add_proportions(points, b, c);
  }
  if (subject.posterior) figure.notes.push_back(fmt::format("{} draws of {}.", points.x.size(), subject.shown()));
  figure.panels[0].marks.push_back(std::move(points));
}

}  // namespace

PendingFigure simplex_plot(const PlotCall& call) {
  const std::vector<Subject> subjects = call.numeric_subjects("simplex");
  for (const Subject& subject : subjects) {
    if (subject.values.shape.size() == 1 && subject.size() == 3) continue;
    throw Error("a simplex plot needs three proportions, but `{}` has {}", subject.name, describe(subject.values.shape))
        .hint("kind=\"forest\" shows any number of them")
        .at(subject.span);
  }
  return [subjects] {
    Figure figure;
    const Panel& panel = figure.panels.emplace_back(triangle(subjects.back()));
    figure.aspect = (panel.y.high - panel.y.low) / (panel.x.high - panel.x.low);
    for (std::size_t k = 0; k < subjects.size(); ++k) {
      const Subject& subject = subjects[k];
      const std::optional<Dist> dist = subject.posterior ? subject.posterior->joint(subject.values.data) : std::nullopt;
      const std::size_t series = subjects.size() - 1 - k;
      dist && dist->is(FamilyId::dirichlet) ? add_dirichlet(subject, dist->parameter("alpha"), series, figure)
                                            : add_points(subject, series, figure);
    }
    return figure;
  };
}

}  // namespace bmod
