// Tail probabilities are from algebra or SciPy, within four standard errors of 4,000 replicates.
#include <catch2/catch.hpp>
#include <cmath>

#include "runtime/plot/checks/kaplan_meier.hpp"
#include "runtime/plot/checks/uniform_band.hpp"
#include "runtime/render/plot/painter.hpp"
#include "tests/plot/plotted.hpp"

using namespace bmod;
using namespace bmod::plots;

namespace {

// 0 for a bound, as in "p < 0.008".
double chance_in(const std::string& remark) {
  const std::size_t equals = remark.find("= ");
  REQUIRE((equals != std::string::npos || remark.find("< ") != std::string::npos));
  return equals == std::string::npos ? 0 : std::stod(remark.substr(equals + 2));
}

double chance_of(const std::string& script) { return chance_in(plotted(script).panels.at(0).remark); }

Approx sampled_chance(double p) { return Approx(p).margin(4 * std::sqrt(p * (1 - p) / 4000)); }

// Evenly spread probabilities in a scrambled order, so that data follow their distribution with no luck in it.
const std::string scrambled =
    "i = 1..200; u = (i * 73 % 200 + 0.5) / 200; v = (i * 0.41421356) % 1; x = (i - 100.5) / 50; ";

const std::string lifetimes = scrambled + R"(life = Weibull(3, 10).quantile(u); end = 2 + 12 * v
  d = {t: min(life, end), cut: life > end}; scale ~ LogNormal(2, 1); )";

bool leaves_band(const Panel& panel) {
  const Mark& band = panel.marks.at(0);
  return std::ranges::any_of(std::span(panel.marks).subspan(1), [&](const Mark& line) {
    const std::size_t size = line.y.size(), corners = band.y.size() - 1;
    REQUIRE(corners == 2 * size);
    for (std::size_t i = 0; i < size; ++i) {
      if (line.y[i] > band.y[i] + 1e-12 || line.y[i] < band.y[corners - 1 - i] - 1e-12) return true;
    }
    return false;
  });
}

}  // namespace

TEST_CASE("a statistic has its tail probability") {
  // The replicates' sum is negative binomial, with 14 successes of chance 4/7.
  const Panel sum =
      plotted("y = [3, 5, 4]; r ~ Gamma(2, rate=1); observe y ~ Poisson(r); plot y, stat=sum").panels.at(0);
  CHECK(sum.x.title == "sum(y)");
  CHECK_THAT(sum.remark, Catch::StartsWith("P(≥)"));
  CHECK(chance_in(sum.remark) == sampled_chance(0.372462));
  double shaded = 0;
  for (const double share : mark_of(sum, Mark::Kind::bars, 1).y) shaded += share;
  CHECK(shaded == sampled_chance(0.372462));
  CHECK(chance_of("y = [0.3, -1, 2.1, missing, 0, 1]; observe y ~ Normal(0, 1); plot y, stat=max") ==
        sampled_chance(0.086187));
  // Chi-squared with 6 degrees of freedom, against the data's sum of squares plus one with 1.
  CHECK(chance_of("y = [-1.9, 0.2, 2.4, 1.1, -0.8, 0.5]; m ~ Flat(); observe y ~ Normal(m, 1)\n"
                  "plot y, stat=v => sum((v - m)^2)") == sampled_chance(0.064292));
}

TEST_CASE("groups follow the rows, however those were observed") {
  const std::string observation =
      GENERATE("observe y ~ Normal(m, 1)", "observe y[i in [6, 1, 4, 3, 2, 5]] ~ Normal(m[i], 1)",
               R"(for k in ["b", "a"] { observe y[g == k] ~ Normal(m[g == k], 1) })",
               "for i in 1..6 { observe y[7 - i] ~ Normal(m[7 - i], 1) }");
  const Figure figure = plotted(R"(g = ["b", "a", "b", "a", "b", "a"]; m = 2 * (g == "b"); y = [1, 1, 1, 1, 1, 1]; )" +
                                observation + "; plot y, stat=sum, by=g");
  REQUIRE(figure.panels.size() == 2);
  CHECK(figure.panels[0].title == "a");
  CHECK_THAT(figure.panels[0].remark, Catch::StartsWith("P(≥)"));
  CHECK_THAT(figure.panels[1].remark, Catch::StartsWith("P(≤)"));
  for (const Panel& panel : figure.panels)
    CHECK(chance_in(panel.remark) == sampled_chance(0.041632));  // 3 / sqrt(3) sds
}

TEST_CASE("a row of weight w is checked as w rows") {
  const std::string model = "y = [0, 1]; observe y ~ Bernoulli(0.5), weights=[9, 1]; ";
  CHECK(chance_of(model + "plot y, stat=sum") == sampled_chance(11.0 / 1024));
  const Panel panel = plotted(model + "plot y, kind=\"check\"").panels.at(0);
  CHECK(panel.y.ruling == Scale::Ruling::root);
  CHECK(mark_of(panel, Mark::Kind::bars).y == std::vector<double>{3, 1});
}

TEST_CASE("replicates are censored as the data were") {
  // Five or more of eight last beyond 10, each with the chance 1 / e.
  const std::string censored =
      GENERATE("Censored(Exponential(0.1), right=t == 10)", "Censored(Exponential(0.1), upper=10)");
  CHECK(chance_of("t = [10, 2, 10, 7, 10, 10, 4, 10]; observe t ~ " + censored + "; plot t, stat=v => sum(v == 10)") ==
        sampled_chance(0.127984));
  CHECK(chance_of("t = [-1, -1, -1, 0, 2, 1, 0.5, 0.2]; observe t ~ Censored(Normal(0, 1), left=t == -1)\n"
                  "plot t, stat=v => sum(v == -1)") == sampled_chance(0.120190));
}

TEST_CASE("the Kaplan-Meier curve is the product of the shares that last") {
  const std::vector<double> times{2, 3, 3, 3, 5, 7, 8, 9};
  const std::vector<bool> ends{true, true, true, false, false, true, true, false};
  const KaplanMeier curve(times, ends, true);
  CHECK(curve.times == std::vector<double>{2, 3, 7, 8});
  CHECK_THAT(curve.survival, Catch::Approx(std::vector{7.0 / 8, 5.0 / 8, 5.0 / 12, 5.0 / 24}));
  CHECK(curve.first_time_below(0.5) == 7);
  CHECK(std::isinf(curve.first_time_below(0.2)));
  CHECK(KaplanMeier(times, ends, false).at(3) == Approx(7.0 / 8 * 4 / 6));

  const Mark steps = only(
      "t = [2, 3, 3, 3, 5, 7, 8, 9]; cut = [0, 0, 0, 1, 1, 0, 0, 1]\n"
      "observe t ~ Censored(Exponential(0.1), right=cut); plot t, kind=\"survival\"",
      Mark::Kind::line);
  CHECK(height_at(steps, 1.9) == 1);
  CHECK(height_at(steps, 6.9) == Approx(5.0 / 8));
  CHECK(height_at(steps, 8.5) == Approx(5.0 / 24));
}

TEST_CASE("each check passes the true model and fails a wrong one") {
  const auto [data, right, wrong,
              checks] = GENERATE(table<std::string, std::string, std::string, std::vector<std::string>>({
      {lifetimes,
       "observe d.t ~ Censored(Weibull(3, scale), right=d.cut)",
       "observe d.t ~ Censored(Weibull(1, scale), right=d.cut)",
       {"d.t, kind=\"check\"", "d.t, kind=\"survival\"", "d.t, kind=\"loo_pit\"", "d.t, stat=v => quantile(v, 0.05)"}},
      {lifetimes,
       "m = regression(\"t ~ 1\", d, family=\"weibull\", censored=d.cut)",
       "m = regression(\"t ~ 1\", d, family=\"weibull\", censored=d.cut, priors={shape: 1})",
       {"m.y, kind=\"survival\", by=i % 2"}},
      {scrambled + "y = NegativeBinomial(mean=4, dispersion=1.5).quantile(u); r ~ Gamma(1, rate=0.1); ",
       "observe y ~ NegativeBinomial(mean=r, dispersion=1.5)",
       "observe y ~ Poisson(r)",
       {"y, kind=\"check\"", "y, kind=\"loo_pit\"", "y, stat=sd"}},
      {scrambled + "y = u < inv_logit(x^3); b ~ Normal(0, 3); ",
       "observe y ~ Bernoulli(logit=b * x^3)",
       "observe y ~ Bernoulli(logit=b * (x + 2))",
       {"y, kind=\"check\""}},
      {scrambled + "y = Normal(0, 1).quantile(u) + 2 * (x > 0); a ~ Normal(0, 5); ",
       "observe y ~ Normal(a + 2 * (x > 0), 1)",
       "observe y ~ Normal(a, 1.4)",
       {"y, kind=\"check\", by=x > 0", "y, stat=mean, by=x > 0", "y, kind=\"loo_pit\", by=x > 0"}},
  }));
  for (const std::string& check : checks) {
    INFO(right + "; plot " + check);
    CHECK(chance_of(data + right + "; plot " + check) > 0.05);
    CHECK(chance_of(data + wrong + "; plot " + check) < 0.01);
  }
}

TEST_CASE("a calibration plot pools rows of like chances") {
  const Panel panel =
      plotted(
          "y = [1, 0, 0, 0, 1, 1, 1, 0]; observe y ~ Bernoulli([0.2, 0.2, 0.2, 0.2, 0.9, 0.9, 0.9, 0.9])\n"
          "plot y, kind=\"check\"")
          .panels.at(0);
  CHECK_THAT(mark_of(panel, Mark::Kind::points).x, Catch::Approx(std::vector{0.2, 0.9}));
  CHECK_THAT(mark_of(panel, Mark::Kind::points).y, Catch::Approx(std::vector{0.25, 0.75}));
}

// The others predict a Normal about their mean with variance 7/6, so the transforms are
// 0.019, 0.063, 0.137, 0.254, 0.451, 0.662, 1.000.
TEST_CASE("LOO-PIT leaves each observation out") {
  const Mark line =
      only("y = [-1.9, -1.4, -1, -0.6, -0.1, 0.4, 4.7]; m ~ Flat(); observe y ~ Normal(m, 1); plot y, kind=\"loo_pit\"",
           Mark::Kind::line);
  const std::vector<double> below{0, 2, 3, 4, 4, 5, 5, 6, 6, 6, 7};
  REQUIRE(line.x.size() == below.size());
  for (std::size_t k = 0; k < below.size(); ++k) CHECK(line.y[k] + line.x[k] == Approx(below[k] / 7).margin(1e-12));
}

TEST_CASE("the band of a uniform sample holds all of its curve as often as it claims") {
  const UniformBand band(200, 0.9);
  Rng rng(5);
  double left = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::vector<double> values(200);
    for (double& value : values) value = rng.uniform();
    Panel panel{.marks = {band.region(), {}}};
    band.trace(values, panel.marks[1]);
    left += leaves_band(panel) ? 1 : 0;
  }
  CHECK(left / 1000 == Approx(0.1).margin(0.04));
}

TEST_CASE("a rank plot exposes chains that disagree") {
  const std::string sampled = "set method = \"mcmc\"; ";
  const Figure mixed =
      plotted(sampled + "a ~ Normal(0, 3); observe [1, 2] ~ StudentT(4, a, 1); plot a, kind=\"rank\", level=0.999");
  CHECK(mixed.panels.at(0).marks.size() == 9);
  CHECK(!leaves_band(mixed.panels[0]));
  const Figure stuck = plotted(
      sampled + "set draws = 1600; a ~ Normal(0, 1); observe 0 ~ Normal(sin(40 * a), 0.01); plot a, kind=\"rank\"");
  CHECK(leaves_band(stuck.panels.at(0)));
}
