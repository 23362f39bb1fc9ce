#include <catch2/catch.hpp>
#include <cmath>
#include <numbers>

#include "runtime/render/plot/draw.hpp"
#include "runtime/render/plot/painter.hpp"
#include "tests/plot/plotted.hpp"

using namespace bmod;
using namespace bmod::plots;

namespace {

Mark mark_labelled(const Figure& figure, const std::string& label) {
  for (const Mark* mark : figure.legend()) {
    if (mark->label == label) return *mark;
  }
  throw std::logic_error("nothing is labelled " + label);
}

Scale extent_of(const std::vector<double>& values) {
  Scale scale;
  scale.include(values);
  return scale;
}

}  // namespace

TEST_CASE("axes and curves take the user's names") {
  const auto titles = [](const std::string& plot) {
    const Panel panel = plotted(coin + "hours = [1, 2, 3]; fn cost(n) = n^2; " + plot).panels.at(0);
    return panel.x.title + " | " + panel.y.title;
  };
  CHECK(titles("plot p, 1 - p") == "p, 1 - p | density");
  CHECK(titles("plot prior(p), p, labels=[\"before\", \"after\"]") == "p | density");
  CHECK(titles("plot p * hours, x=1..3") == " | p * hours");
  CHECK(titles("plot p * hours, x=1..3, points=[hours, y]") == "hours | y");
  CHECK(titles("plot cost, xlim=[0, 1]") == "n | cost(n)");
  CHECK(titles("plot a => risk(p, a), x=[0, 1]") == "a | risk(p, a)");
  CHECK(titles("plot p, xlabel=\"chance\", ylabel=\"\"") == "chance | ");
  CHECK(plotted("t ~ Normal({a: 0, b: 1}, 1); plot t, kind=\"forest\"").panels.at(0).y.rows ==
        std::vector<std::string>{"a", "b"});
}

TEST_CASE("limits cut a curve where it crosses them") {
  const Panel panel = plotted("plot [0, 10, 0], x=[0, 1, 2], xlim=[0.25, missing], ylim=[0, 5]").panels.at(0);
  const Mark line = mark_of(panel, Mark::Kind::line);
  CHECK(panel.x.low == 0.25);
  CHECK(extent_of(line.x).low == Approx(0.25));
  CHECK(extent_of(line.y).high == Approx(5));
  CHECK(height_at(line, 0.4) == Approx(4));
  CHECK(height_at(line, 1) == 0);
  CHECK(only("plot Poisson(2), xlim=[0, 20]", Mark::Kind::bars).x.back() == 20);
}

TEST_CASE("on a log axis a density is that of the log") {
  const Mark curve = only("s ~ LogNormal(0, log(10)); plot s, log=\"x\"", Mark::Kind::line);
  CHECK(height_at(curve, 1) == Approx(std::exp(-0.5) / std::sqrt(2 * std::numbers::pi)).margin(1e-3));
  const Mark power = only("plot x => x^2, xlim=[1, 1000], log=\"xy\"", Mark::Kind::line);
  CHECK(height_at(power, 1.5) == Approx(3));
  CHECK_THROWS_WITH(Ran("z ~ Normal(0, 1); plot z, log=\"x\""), Catch::Contains("0 or less"));
}

TEST_CASE("a shade covers its event, and states its probability") {
  const Mark tail = mark_labelled(plotted(coin + "plot prior(p), p, shade=p > 0.5"), "P(p > 0.5) = 0.688");  // 11 / 16
  CHECK(extent_of(tail.x).low == Approx(0.5).margin(1e-6));
  CHECK(extent_of(tail.x).high == Approx(1).margin(1e-6));
  const Mark middle = only("plot Normal(0, 1), shade=0.9", Mark::Kind::region);
  CHECK(extent_of(middle.x).high == Approx(1.644854));
  CHECK(mark_labelled(plotted("k ~ Poisson(3); plot k, shade=[2, 4]"), "P(2 ≤ k ≤ 4) = 0.616").x ==
        std::vector<double>{2, 3, 4});
}

TEST_CASE("the likelihood is free of the prior") {
  const std::string prior = GENERATE("Beta(8, 3)", "Truncated(Normal(0.6, 0.2), 0, 1)");
  const Figure alone = plotted("p ~ " + prior + "; observe 1 ~ Binomial(4, p); plot p, likelihood=true");
  CHECK(height_at(mark_labelled(alone, "likelihood"), 0.3) == Approx(20 * 0.3 * std::pow(0.7, 3)).epsilon(0.01));
  // With t integrated out, it is Normal about 3 with variance 2.
  const Figure nested =
      plotted("m ~ Normal(0, 1); t ~ Normal(m, 1); observe 3 ~ Normal(t, 1); plot m, likelihood=true");
  CHECK(height_at(mark_labelled(nested, "likelihood"), 3) == Approx(1 / std::sqrt(4 * std::numbers::pi)).epsilon(0.01));
}

// Under Beta(3, 2) the risk of a is 1/25 + (a - 3/5)^2.
TEST_CASE("a function is drawn at each x, with a band if it is uncertain") {
  const Mark risk = only(coin + "plot a => risk(p, a), xlim=[0, 1]", Mark::Kind::line);
  CHECK(height_at(risk, 0.1) == Approx(0.04 + 0.25).margin(1e-4));
  const Panel bands = plotted("b ~ Normal(0, 1); plot x => b * x, x=[1, 2], level=[0.5, 0.95]").panels.at(0);
  CHECK(extent_of(mark_of(bands, Mark::Kind::region).y).high == Approx(2 * 1.959964));
  CHECK(extent_of(mark_of(bands, Mark::Kind::region, 1).y).high == Approx(2 * 0.674490));
}

TEST_CASE("steps hold their value, and dates count as days") {
  const Panel panel = plotted(R"(plot [1, 5], x=["2024-03-01", "2024-02-28"], step=true)").panels.at(0);
  CHECK(panel.x.ruling == Scale::Ruling::dates);
  CHECK(mark_of(panel, Mark::Kind::line).x == std::vector<double>{19781, 19783, 19783});
  CHECK(mark_of(panel, Mark::Kind::line).y == std::vector<double>{5, 5, 1});
}

TEST_CASE("groups get panels on one scale, or colours") {
  const std::string plot =
      R"(g = ["b", "a", "b", "a"]; x = [1, 1, 2, 2]; plot [10, 1, 20, 2], x=x, by=g, points=[x, [5, 6, 7, 8]])";
  const Figure panels = plotted(plot);
  REQUIRE(panels.panels.size() == 2);
  CHECK(panels.panels[0].title == "a");
  CHECK(panels.panels[0].y.high == panels.panels[1].y.high);
  CHECK(mark_of(panels.panels[0], Mark::Kind::points).y == std::vector<double>{6, 8});
  CHECK(mark_labelled(plotted(plot + ", panels=false"), "b").y == std::vector<double>{10, 20});
  CHECK(mark_labelled(plotted("plot {up: [1, 2, 3], down: [3, 2, 1]}, x=1..3"), "down").y ==
        std::vector<double>{3, 2, 1});
}

TEST_CASE("estimates that coincide can be told apart in a terminal") {
  const std::string text = figure_text(plotted(coin + "plot p, mle(p), map(p), E(p)"), {});
  CHECK_THAT(text, Catch::Contains("A┊ mle(p) = 0.6667") && Catch::Contains("B┊ map(p) = 0.6667") &&
                       Catch::Contains("C┊ E(p) = 0.6"));
  for (const char key : {'A', 'B', 'C'}) CHECK(std::ranges::count(text, key) == 2);
}

TEST_CASE("a figure without its caption still says that it is unreliable") {
  Figure figure = plotted(coin + "plot p^2, caption=false");
  CHECK(figure.notes.empty());
  figure.is_reliable = false;
  CHECK_THAT(figure_svg(figure), Catch::Contains("UNRELIABLE"));
  CHECK_THAT(figure_text(figure, {}), Catch::Contains("UNRELIABLE"));
}
