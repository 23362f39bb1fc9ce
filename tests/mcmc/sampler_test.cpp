// Targets whose moments are known by algebra. An estimate must lie within four of its own standard errors.
#include "runtime/infer/sample/sampler.hpp"

#include <catch2/catch.hpp>
#include <cmath>
#include <numbers>

#include "lang/graph/math.hpp"
#include "runtime/infer/diagnose/series.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/sample/mcmc/chain.hpp"
#include "tests/distributions/named.hpp"

using namespace bmod;

namespace {

struct Run {
  Expr declare(const std::string& name, const Dist& prior) {
    part.unknowns.push_back({Expr::unknown(key_of(name), prior.size(), prior.support().range()), prior, name});
    return part.unknowns.back().node;
  }
  void observe(std::vector<double> y, const Dist& dist) {
    part.terms.push_back({Term::Kind::observation, Expr(std::move(y)), dist});
  }
  void add(Term::Kind kind, const Expr& value) { part.terms.push_back({kind, value}); }
  void sample() { sampler = std::get<0>(claim_mcmc({part, settings, settings.seed, gradients, true})); }

  void expect(const Expr& e, double expected) const {
    const Points& points = sampler->points();
    const Sampled mean = sample_mean({values_at(e, points), {}, points.chains});
    CHECK(mean.value == Approx(expected).margin(4 * mean.error));
    CHECK(mean.ess > 300);
    CHECK_FALSE(sampler->doubt());
  }
  std::string doubt() const { return sampler->doubt().value_or(Diagnostic()).message; }

  Part part;
  Settings settings;
  std::size_t gradients = 0;
  std::shared_ptr<Sampler> sampler;
};

Dist normal(const Expr& mean, const Expr& sd, std::size_t count = 1) { return make_dist("Normal", {mean, sd}, count); }

}  // namespace

TEST_CASE("a badly scaled, correlated Normal takes about one gradient a draw, and gives its evidence") {
  Run run;
  const Expr a = run.declare("a", normal(5, 100)), b = run.declare("b", normal(2 * a, 0.01));
  run.observe({10}, normal(b, 200));
  run.sample();
  run.expect(a, 5);
  run.expect(square(a - 5), 5000);
  run.expect(square(b - 2 * a), 1e-4);
  CHECK(run.gradients < 3 * default_draws);
  CHECK(run.sampler->log_evidence().values[0] == Approx(-0.5 * std::log(2 * std::numbers::pi * 80000)).margin(0.02));
}

TEST_CASE("glides leave a skewed target as it is, however rough their steps") {
  constexpr std::size_t count = 40'000;
  const std::size_t dimension = GENERATE(2, 6);
  const double step = GENERATE(0.4, 1.2);
  // Each coordinate is the log of a Gamma(2) number.
  const auto evaluate = [](mcmc::Phase& phase) {
    phase.log_density = 0;
    for (std::size_t i = 0; i < phase.position.size(); ++i) {
      phase.log_density += 2 * phase.position[i] - std::exp(phase.position[i]);
      phase.gradient[i] = 2 - std::exp(phase.position[i]);
    }
  };
  mcmc::Chain chain(dimension, 1);
  evaluate(chain.state);
  std::vector<double> values, squares;
  while (values.size() < count) {
    chain.begin_glide({step, 2.4});
    for (evaluate(chain.probe()); !chain.advance();) evaluate(chain.probe());
    values.push_back(std::exp(chain.state.position[0]));
    squares.push_back(std::pow(values.back() - 2, 2));
  }
  for (const std::vector<double>& series : {values, squares}) {
    const Sampled mean = sample_mean({series, {}, 1});
    CHECK(mean.value == Approx(2).margin(4 * mean.error));
    CHECK(mean.ess > 1000);
  }
}

TEST_CASE("the error of the evidence is honest where bounds give exponential tails") {
  constexpr int runs = 120;
  const std::size_t count = GENERATE(1, 3);
  double squares = 0;
  for (int seed = 1; seed <= runs; ++seed) {
    Run run;
    run.settings.seed = seed;
    run.declare("p", make_dist("Beta", {4, 2}, count));
    run.sample();
    const Estimates evidence = run.sampler->log_evidence();
    squares += std::pow(evidence.values[0] / evidence.errors[0], 2);
  }
  CHECK(squares / runs < 1.5);
}

TEST_CASE("skewed targets keep their tails over a long run") {
  Run run;
  run.settings.draws = 200'000;
  const double shape = GENERATE(0.5, 8.0);
  const Expr x = run.declare("x", make_dist("Gamma", {shape, 1.0}, 2));
  run.sample();
  run.expect(element(x, 0), shape);
  run.expect(square(element(x, 1) - shape), shape);
}

TEST_CASE("Neal's funnel is sampled into its neck") {
  Run run;
  const Expr v = run.declare("v", normal(0, 3));
  SECTION("as a hierarchy, which is recentred") { run.declare("x", normal(0, exp(v / 2), 9)); }
  SECTION("as a factor, where steps must divide") {
    run.settings.draws = 100'000;
    run.add(Term::Kind::factor, normal(0, exp(v / 2), 2).log_density(run.declare("x", make_flat({}, 2))));
  }
  run.sample();
  run.expect(v, 0);
  run.expect(less(v, -3), 0.158655);
}

TEST_CASE("well and poorly measured groups mix alike") {
  // By quadrature over tau in SciPy, with the effects integrated out.
  Run run;
  const Expr tau = run.declare("tau", make_dist("HalfNormal", {Expr(2.0)}));
  const Expr theta = run.declare("theta", normal(0, tau, 6));
  run.observe({1.2, -0.7, 0.4, 3, -8, 5}, normal(theta, Expr(std::vector<double>{0.01, 0.01, 0.01, 10, 10, 10}), 6));
  run.sample();
  run.expect(tau, 1.201377);
  CHECK(run.gradients < 15 * default_draws);
}

TEST_CASE("hierarchies of bounded families keep the priors of their parents") {
  Run run;
  const Expr v = run.declare("v", normal(2, 1.5));
  SECTION("Beta") { run.declare("x", make_dist("Beta", {1 + exp(v), 1 + 2 * exp(v)}, 8)); }
  SECTION("Gamma") { run.declare("x", make_dist("Gamma", {1 + exp(v), exp(v)}, 8)); }
  SECTION("Weibull") { run.declare("x", make_dist("Weibull", {1 + exp(v), 2.0}, 8)); }
  SECTION("truncated") { run.declare("x", make_truncated(normal(1, exp(-v), 8), 0.0, 3.0)); }
  run.sample();
  run.expect(v, 2);
  run.expect(square(v - 2), 2.25);
}

TEST_CASE("Normal vectors with an unknown covariance are recentred") {
  Run run;
  const std::size_t count = GENERATE(1, 5);
  const Expr scale = run.declare("scale", make_dist("LogNormal", {0.0, 0.5}));
  const Expr covariance = square(scale) * Expr(std::vector<double>{1, 0.9, 0.9, 1});
  const Expr x =
      run.declare("x", make_dist("MvNormal", {{Expr(std::vector<double>{1, -1}), 2}, {covariance, 4}}, count, 2));
  run.sample();
  run.expect(log(scale), 0);
  run.expect((element(x, 0) - 1) * (element(x, 1) + 1) / square(scale), 0.9);
}

TEST_CASE("the edge of an event is not a divergence") {
  Run run;
  const Expr x = run.declare("x", normal(0, 1, 2));
  run.add(Term::Kind::event, less(element(x, 0), element(x, 1)));
  run.sample();
  run.expect(element(x, 1), std::numbers::inv_sqrtpi);
}

TEST_CASE("discrete unknowns move beside continuous ones, or alone") {
  Run run;
  SECTION("counts that are independent given their rate") {
    const Expr rate = run.declare("rate", make_dist("Gamma", {20.0, 2.0}));
    const Expr n = run.declare("n", make_dist("Poisson", {rate}, 3));
    run.observe({4, 7, 3}, make_dist("Binomial", {n, 0.5}, 3));
    run.sample();
    run.expect(rate, 34 / 3.5);
    run.expect(element(n, 1), 7 + 17 / 3.5);
  }
  SECTION("two counts whose sum is fixed") {
    const Expr a = run.declare("a", make_dist("Poisson", {Expr(1.0)})),
               b = run.declare("b", make_dist("Poisson", {Expr(3.0)}));
    run.add(Term::Kind::event, equal(a + b, 8));
    run.sample();
    run.expect(a, 2);
  }
  SECTION("switches whose sum is fixed") {
    const Expr on = run.declare("on", make_dist("Bernoulli", {Expr(std::vector<double>{0.5, 0.75, 0.2})}, 3));
    run.add(Term::Kind::event, equal(sum(on), 1));
    run.sample();
    run.expect(element(on, 1), 3 / 4.25);
  }
}

TEST_CASE("hopeless runs are doubted by name, and end early") {
  Run run;
  SECTION("an improper posterior") {
    const Expr a = run.declare("a", make_flat({}, 1)), b = run.declare("b", make_flat({}, 1));
    run.observe({2}, normal(a + b, 1));
    run.sample();
    CHECK_THAT(run.doubt(), Catch::Contains("improper"));
  }
  SECTION("dozens of far modes") {
    run.observe({0.5}, normal(sin(run.declare("x", normal(1, 30))), 0.01));
    run.sample();
    CHECK_THAT(run.doubt(), Catch::Contains("disagree about `x`"));
  }
  CHECK(run.sampler->points().count <= 16 * default_draws);
}

TEST_CASE("two far modes get their weights, and their evidence") {
  Run run;
  const Expr x = run.declare("x", normal(1, 3));
  run.observe({9}, normal(square(x), 0.03));
  run.sample();
  // The prior's densities at 3 and -3, each over the slope of the square.
  const double above = std::exp(-4.0 / 18), below = std::exp(-16.0 / 18);
  run.expect(less(0, x), above / (above + below));
  const double evidence = (above + below) / (6 * 3 * std::sqrt(2 * std::numbers::pi));
  CHECK(run.sampler->log_evidence().values[0] == Approx(std::log(evidence)).margin(0.02));
}

TEST_CASE("a mode without mass holds no chain") {
  Run run;
  const Expr x = run.declare("x", normal(0, 3));
  run.observe({9}, normal(square(x), 0.3));
  run.observe({3}, normal(x, 1));
  run.sample();
  run.expect(less(0.0, x), 1);
}

TEST_CASE("settings are kept to, and threads change nothing") {
  const auto draws_with = [](std::size_t threads) {
    Run run;
    run.settings = {.draws = 1001, .chains = 11, .warmup = 50, .threads = threads};
    run.declare("x", make_dist("Gamma", {3.0, 1.0}));
    run.sample();
    CHECK(run.sampler->points().count == 1001);
    CHECK(run.sampler->points().chains == 11);
    CHECK(run.sampler->statistics().values.size() == 7 * 1001);
    CHECK_FALSE(run.sampler->extend(5000));
    return run.sampler->points().values;
  };
  CHECK(draws_with(1) == draws_with(4));
}
