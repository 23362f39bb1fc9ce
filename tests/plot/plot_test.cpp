#include <catch2/catch.hpp>
#include <cmath>
#include <numbers>
#include <sstream>

#include "runtime/io/read.hpp"
#include "runtime/render/markup.hpp"
#include "runtime/render/plot/draw.hpp"
#include "runtime/render/plot/labels.hpp"
#include "runtime/render/plot/painter.hpp"
#include "runtime/render/plot/ticks.hpp"
#include "runtime/render/report.hpp"
#include "runtime/render/solution.hpp"
#include "tests/plot/plotted.hpp"

using namespace bmod;
using namespace bmod::plots;
using Catch::Contains;

namespace {

double normal_density(double z) { return std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi); }

double area_of(const Mark& region) {
  double twice = 0;
  const std::size_t corners = region.x.size() - 1;
  for (std::size_t i = 0; i < corners; ++i)
    twice += region.x[i] * region.y[(i + 1) % corners] - region.x[(i + 1) % corners] * region.y[i];
  return std::abs(twice) / 2;
}

}  // namespace

TEST_CASE("a closed form is drawn exactly, over its prior") {
  const Panel panel = plotted(coin + "plot prior(p), p").panels.at(0);
  const Mark prior = mark_of(panel, Mark::Kind::line), posterior = mark_of(panel, Mark::Kind::line, 1);
  CHECK(prior.ink.is_dashed);
  CHECK(height_at(prior, 0.3) == Approx(1));
  for (std::size_t i = 0; i < posterior.x.size(); ++i) {
    const double p = posterior.x[i];
    REQUIRE(posterior.y[i] == Approx(12 * p * p * (1 - p)).margin(1e-12));
  }
  CHECK(height_at(only(coin + "plot p, kind=\"cdf\"", Mark::Kind::line), 0.5) == Approx(5.0 / 16).margin(1e-4));
}

TEST_CASE("each bar of a mass function stands at its own whole number") {
  const Mark bars = only("r ~ Gamma(shape=2, rate=0.5); k ~ Poisson(r); plot k", Mark::Kind::bars);
  REQUIRE(bars.x.size() > 20);
  for (std::size_t i = 0; i < bars.x.size(); ++i) {
    const auto k = static_cast<double>(i);
    REQUIRE(bars.y[i] == Approx((k + 1) / 9 * std::pow(2.0 / 3, k)));
  }
}

TEST_CASE("a smoothed density keeps its height at a bound, and its point masses apart") {
  const Panel panel = plotted("z ~ Normal(0, 1); plot max(z, 0)").panels.at(0);
  for (const double z : {0.01, 1.0, 2.0})
    CHECK(height_at(mark_of(panel, Mark::Kind::line), z) == Approx(normal_density(z)).margin(0.03));
  CHECK_THAT(panel.annotations.at(0).text, Contains("P(0) = 0.5") || Contains("P(0) = 0.49"));
}

TEST_CASE("separate modes stay separate") {
  const Mark curve = only("b ~ Bernoulli(0.5); z ~ Normal(0, 1); plot 30 * b + z", Mark::Kind::line);
  CHECK(height_at(curve, 30) == Approx(normal_density(0) / 2).margin(0.02));
  CHECK(height_at(curve, 15) < 1e-6);
}

TEST_CASE("`using=` changes what is drawn") {
  CHECK(only(coin + "plot next(y)", Mark::Kind::bars).y.back() == Approx(0.6));
  CHECK(only(coin + "plot next(y), using=\"prior\"", Mark::Kind::bars).y.back() == Approx(0.5));
  CHECK(only(coin + "plot next(y), using=\"mle\"", Mark::Kind::bars).y.back() == Approx(2.0 / 3));
}

TEST_CASE("updates follow the observations in order, and leave the model as it was") {
  const Ran ran(coin + "plot p, kind=\"updates\"; query E(p)");
  const std::vector<Panel>& panels = ran.answers[0].value.object<Figure>()->panels;
  REQUIRE(panels.size() == 3);
  CHECK(panels[1].title == "n = 2: saw 0");
  CHECK(height_at(mark_of(panels[1], Mark::Kind::line), 0.25) == Approx(2 * 0.25).margin(1e-4));
  CHECK(height_at(mark_of(panels[1], Mark::Kind::line, 1), 0.25) == Approx(6 * 0.25 * 0.75).margin(1e-4));
  CHECK(ran.answers[1].value.number("") == Approx(0.6));
  CHECK(plotted("m ~ Flat(); observe [1, 2] ~ Normal(m, 1); plot m, kind=\"updates\"").panels.size() == 2);
}

TEST_CASE("forests and bands show quantiles") {
  const Panel forest = plotted("t ~ Normal([0, 10], 2); plot t, kind=\"forest\"").panels.at(0);
  CHECK(forest.y.rows == std::vector<std::string>{"t[1]", "t[2]"});
  CHECK(mark_of(forest, Mark::Kind::line).x[3] == Approx(10 - 2 * 1.959964));
  const Panel band = plotted("b ~ Normal(1, 1); x = [3, 1, 2]; plot b * x, x=x, points=[x, [5, 6, 7]]").panels.at(0);
  CHECK(mark_of(band, Mark::Kind::line).x == std::vector<double>{1, 2, 3});
  CHECK(mark_of(band, Mark::Kind::region).y[2] == Approx(3 * 2.959964));
  CHECK(mark_of(band, Mark::Kind::points).y == std::vector<double>{5, 6, 7});
  const Figure sampled = plotted("u ~ Uniform(0, 1); plot u^[2, 3], kind=\"forest\"");
  CHECK(mark_of(sampled.panels.at(0), Mark::Kind::points).x[0] == Approx(0.25).margin(0.035));
  CHECK_THAT(sampled.notes.at(0), Contains("draws"));
}

// Under Dirichlet(1, 1, 2) the density rises towards the top, and the corner of side s holds 3 s^2 - 2 s^3.
TEST_CASE("the regions of a Dirichlet hold what they claim") {
  const Panel panel = plotted("plot Dirichlet([1, 1, 2]), kind=\"simplex\"").panels.at(0);
  CHECK(area_of(mark_of(panel, Mark::Kind::region, 2)) == Approx(std::numbers::sqrt3 / 4 * 0.25).epsilon(0.04));
}

TEST_CASE("known data are counted") {
  const Mark bars = only("plot [0.5, 1.5, 1.7, missing, 4.5, 5.5]", Mark::Kind::bars);
  CHECK(bars.bar_width == 1);
  CHECK_THAT(bars.y, Catch::Approx(std::vector<double>{1, 2, 1, 1}));
}

TEST_CASE("a wrong plot is an error, also when only checking") {
  const auto [statement, message] = GENERATE(table<std::string, std::string>({
      {"plot p, kind=\"forst\"", "no kind of plot"},
      {"plot p, to=\"p.png\"", ".svg"},
      {"plot p, kind=\"simplex\"", "three proportions"},
      {"plot p, kind=\"pairs\"", "two unknowns"},
      {"plot y, kind=\"trace\"", "is known"},
      {"plot p * y, x=[1, 2]", "length 2"},
      {"plot p * y, x=y, points=y", "two arrays"},
      {"plot p, kind=\"cdf\", x=y", "goes with"},
      {"plot p, \"tea\"", "cannot share an axis"},
      {"plot []", "empty"},
      {"plot Flat()", "improper"},
      {"plot p, xlim=[1, 0]", "lower value"},
      {"plot p, xlim=3", "two known values"},
      {"plot p, xlim=[0, 1], log=\"x\"", "above 0"},
      {"plot p, log=true", "names the axes"},
      {"plot p, aspect=0", "from 0.1 to 3"},
      {"plot p, prior(p), labels=\"one\"", "each expression"},
      {"plot y, by=[1, 2]", "each of the 3 elements"},
      {"plot p * y, x=[\"a\", \"b\", \"c\"]", "numbers or dates"},
      {"plot p * y, x=1..3, by=y, points=[[1, 2], [3, 4]]", "groups of their own"},
      {"plot x => x^2", "numbers to draw it at"},
      {"plot p, shade=2", "between 0 and 1"},
      {"plot p^2, shade=p > 0.5", "does not pick out"},
      {"plot y, likelihood=true", "one unknown number"},
      {"plot y, stat=3", "takes a function"},
      {"plot y, stat=v => fill(1, 20)", "1 to 12 numbers"},
      {"plot y, stat=max, kind=\"cdf\"", "goes with"},
      {"plot p, kind=\"survival\"", "has not been observed"},
      {"plot y, kind=\"loo_pit\", using=\"prior\"", "no `using=`"},
      {"t = [1, 2]; observe t ~ Censored(Exponential(p), lower=1); plot t, kind=\"survival\"", "on the left"},
      {"t = [\"a\", \"b\"]; observe t ~ Categorical({a: p, b: 1 - p}); plot t, kind=\"loo_pit\"",
       "distribution function"},
  }));
  CHECK_THROWS_WITH(Ran(coin + statement), Contains(message));
  CHECK_THROWS_WITH(Ran(coin + statement, {.depth = Depth::shapes}), Contains(message));
}

TEST_CASE("ticks are round") {
  const auto texts = [](Scale scale) {
    std::string all;
    for (const Tick& tick : round_ticks(scale, 6)) all += tick.text + " ";
    return all;
  };
  CHECK(texts({.low = -0.23, .high = 0.61}) == "-0.2 0.0 0.2 0.4 0.6 ");
  CHECK(texts({.low = -0.4, .high = 1.4, .whole = true}) == "0 1 ");
  CHECK(texts({.low = 1e9 - 1.1, .high = 1e9 + 1.9, .whole = true}) == "999999999 1000000000 1000000001 ");
  CHECK(texts({.low = -1.1, .high = 0.4, .ruling = Scale::Ruling::log}) == "0.1 0.2 0.5 1 2 ");
  CHECK(texts({.low = -2, .high = 2, .ruling = Scale::Ruling::log}) == "0.01 0.1 1 10 100 ");
  CHECK(texts({.low = 19723, .high = 20089, .ruling = Scale::Ruling::dates}) ==
        "2024-01 2024-04 2024-07 2024-10 2025-01 ");
  CHECK(texts({.low = 19781, .high = 19783, .whole = true, .ruling = Scale::Ruling::dates}) ==
        "2024-02-28 2024-02-29 2024-03-01 ");
  for (const Tick& tick : round_ticks({.low = 0, .high = 12, .ruling = Scale::Ruling::root}, 6))
    CHECK(tick.value * tick.value == Approx(std::stod(tick.text)));
}

TEST_CASE("every kind fits the terminal, and has colour only if that is allowed") {
  const std::string path = BMOD_SOURCE_DIR "/examples/plots.bmod";
  const Ran ran(read_file(path, path));
  for (const Answer& answer : ran.answers) {
    const auto* figure = answer.value.object<Figure>();
    if (!figure) continue;
    INFO(answer.name);
    CHECK_THAT(figure_svg(*figure), !Contains("nan") && !Contains("inf"));
    CHECK_THAT(figure_text(*figure, {.colour = true}), Contains("\x1b[38;5;"));
    for (const std::size_t width : {8, 30, 50, 200}) {
      std::istringstream text(figure_text(*figure, {.width = width}));
      CHECK_THAT(text.str(), !Contains("\x1b"));
      for (std::string line; std::getline(text, line);) REQUIRE(display_width(line) <= width);
    }
  }
}

TEST_CASE("users' texts stay text") {
  CHECK(escaped("<a href=\"x\">&\x1b\xC2\x9B\xFF\n") == "&lt;a href=&quot;x&quot;&gt;&amp;\\x1b\\u009b\\xff\n");
  const std::vector<std::string> labels{"<script>", "\x1b[2J", "日本語"};
  const Ran ran("data v; c ~ Choice(v); query c; plot c, title=v[1]",
                {.data = {{"", "v", Value::texts(labels)}}, .extras = {true, true}});
  HtmlReport report;
  for (const Answer& answer : ran.answers) report.add_answer(answer);
  CHECK_THAT(report.text(), Contains("&lt;script&gt;") && !Contains("<script") && !Contains("\x1b"));
  CHECK_THAT(figure_text(ran.figure(), {}), Contains("日本語") && !Contains("\x1b"));
}

TEST_CASE("labels stay text wherever they are written") {
  const std::string statement =
      GENERATE("plot p, prior(p), labels=v, xlabel=v[1], ylabel=v[2], shade=p > 0.5",
               "plot y, kind=\"check\", by=v[[1, 2, 2]], labels=v[1]", "plot y, stat=[min, max], labels=v",
               "plot p * y, x=1..3, by=v[[1, 2, 2]], panels=false", "plot [p, 2 * p], kind=\"forest\", labels=v",
               "plot p, 0.5, labels=v[[2, 1]]");
  const std::vector<std::string> labels{"<script>", "\x1b[2J"};
  const Ran ran("data v; " + coin + statement, {.data = {{"", "v", Value::texts(labels)}}});
  CHECK_THAT(figure_svg(ran.figure()), Contains("&lt;script&gt;") && !Contains("<script") && !Contains("\x1b"));
  CHECK_THAT(figure_text(ran.figure(), {}), Contains("<script>") && !Contains("\x1b"));
}

TEST_CASE("extras show the working and a picture, and change no answer") {
  const std::string script = coin + "query p; set method = \"mcmc\"; query p^2; query E(p^3)";
  const Ran plain(script), full(script, {.extras = {true, true}});
  CHECK_THAT(worked_solution(full.answers[0]), Contains("Beta(alpha=3, beta=2)"));
  CHECK_THAT(density_sketch(*full.answers[0].picture),
             Catch::StartsWith("0 ▁") && Contains("█") && Catch::EndsWith(" 1"));
  CHECK(full.answers[2].value.number("") == plain.answers[2].value.number(""));
  CHECK(full.interpreter->gradient_evaluations() == plain.interpreter->gradient_evaluations());
}
