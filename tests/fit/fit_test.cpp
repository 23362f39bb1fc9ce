#include <catch2/catch.hpp>
#include <cmath>
#include <numbers>

#include "lang/graph/differentiate.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"
#include "runtime/infer/diagnose/pareto.hpp"
#include "runtime/infer/diagnose/series.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/optimise/modes.hpp"
#include "runtime/infer/sample/bridge.hpp"
#include "runtime/infer/sample/sampler.hpp"
#include "tests/distributions/named.hpp"

namespace bmod {
namespace {

using Catch::Contains;
using SupportKind = Support::Kind;

Expr numbers(std::vector<double> values) { return Expr(std::move(values)); }

Unknown unknown_of(const std::string& name, const Dist& prior) {
  return {Expr::unknown(key_of(name), prior.size(), prior.support().range()), prior, name};
}

struct Problem {
  Part part;
  Settings settings;
  std::size_t gradients = 0;

  Expr add(const std::string& name, const Dist& prior) {
    return part.unknowns.emplace_back(unknown_of(name, prior)).node;
  }
  Expr flat(const std::string& name, Support support = {}) { return add(name, make_flat(support, 1)); }
  void observe(const Expr& y, std::string_view family, std::vector<Expr> args) {
    part.terms.push_back({Term::Kind::observation, y, make_dist(family, args, y.size()), "y"});
  }
  void factor(const Expr& e) { part.terms.push_back({Term::Kind::factor, e}); }

  Maximum maximum(Maximise what = Maximise::likelihood) { return maximise(part, what, settings, gradients); }
  SamplerClaim claim(SamplerClaim (*by)(const SamplerRequest&), bool forced = false) {
    return by({part, settings, 1, gradients, forced});
  }
};

void check_maximum(const Maximum& found, const std::vector<double>& expected, double tolerance) {
  CHECK_THAT(found.doubt.value_or(Diagnostic()).message, Catch::Equals(""));
  const Expr values = concat(found.values);
  for (std::size_t i = 0; i < expected.size(); ++i)
    CHECK(values.value(i) == Approx(expected[i]).epsilon(tolerance).margin(1e-14));
}

std::string doubt_of(const Maximum& found) { return found.doubt.value_or(Diagnostic()).message; }

void check_mean(const Sampler& sampler, const Expr& e, double expected) {
  const std::vector<double> values = values_at(e, sampler.points());
  const Sampled mean = sample_mean({values, sampler.points().weights, sampler.points().chains});
  CHECK(mean.value == Approx(expected).margin(4 * mean.error));
  CHECK(mean.ess > 500);
}

void check_evidence(Sampler& sampler, double expected) {
  const Estimates found = sampler.log_evidence();
  CHECK(found.values[0] == Approx(expected).margin(5 * found.errors[0]));
  CHECK(found.errors[0] < 0.1);
}

// `kept` are the elements of the value that determine the others.
void check_transform(const Support& support, std::size_t count, std::size_t width, const Index& kept) {
  const Unknown unknown = unknown_of("x", make_flat(support, count, width));
  const std::size_t d = free_size(unknown);
  REQUIRE(d == kept.size());
  std::vector<double> point(d);
  Rng(3).fill_normal(point);
  const Expr free = Expr::unknown(key_of("free"), d);
  const Constrained constrained = constrain(unknown, free);
  const Substitution at(free, numbers(point));
  CHECK_THAT(unconstrain(unknown, at(constrained.value))->values, Catch::Approx(point).margin(1e-10));
  std::vector<Expr> rows;
  for (const std::size_t i : kept) rows.push_back(at(gradient(element(constrained.value, i), {&free, 1})[0]));
  const Expr jacobian = concat(rows), root = cholesky(matmul(jacobian, jacobian, {d, d, d, false, true}), d);
  CHECK(at(constrained.log_jacobian).value() == Approx(sum(log(diagonal(root, d))).value()).margin(1e-7));
}

TEST_CASE("each transform has its inverse, and the Jacobian that differentiation gives") {
  check_transform({.lower = numbers({-infinity, 1, -infinity, 2}), .upper = numbers({infinity, infinity, 3, 7})}, 4, 1,
                  consecutive(4));
  check_transform({.kind = SupportKind::ordered}, 2, 3, consecutive(6));
  check_transform({.kind = SupportKind::ordered, .lower = 1.0, .upper = 5.0}, 2, 3, consecutive(6));
  check_transform({.kind = SupportKind::ordered, .upper = 5.0}, 1, 3, consecutive(3));
  check_transform({.kind = SupportKind::simplex, .lower = 0.0, .upper = 1.0}, 2, 4, {0, 1, 2, 4, 5, 6});
  check_transform({.kind = SupportKind::covariance}, 2, 9, {0, 3, 4, 6, 7, 8, 9, 12, 13, 15, 16, 17});
  check_transform({.kind = SupportKind::correlation}, 1, 16, {4, 8, 9, 12, 13, 14});
}

TEST_CASE("the Pareto shape of a power law is its exponent") {
  Rng rng(1);
  for (const double shape : {0.2, 0.6, 1.2}) {
    std::vector<double> logs(100'000);
    for (double& x : logs) x = shape * rng.exponential();
    CHECK(smooth_weights(logs).pareto_k == Approx(shape).margin(0.2));
    CHECK(tail_shape((-exp(numbers(logs)))->values) == Approx(shape).margin(0.2));
  }
  const SmoothedWeights equal = smooth_weights(std::vector(100, 3.0));
  CHECK(equal.pareto_k == -infinity);
  CHECK(equal.ess == Approx(100));
}

TEST_CASE("ties neither hide a heavy tail nor make one") {
  Rng rng(1);
  std::vector<double> prizes(100'000), counts(prizes.size()), payouts(prizes.size());
  for (double& x : prizes) x = std::exp2(std::floor(-std::log2(rng.uniform())));
  for (double& x : counts) x = rng.poisson(2);
  for (double& x : payouts) x = rng.uniform() < 0.002 ? 1000 : rng.poisson(0.1);
  CHECK(tail_shape(prizes) == Approx(1).margin(0.3));
  CHECK(tail_shape(counts) < 0.3);
  CHECK(tail_shape(payouts) < 0.3);
}

TEST_CASE("bridge sampling finds the Gamma function") {
  Rng rng(1);
  const Expr u = Expr::unknown(key_of("u"), 1);
  Points draws{{u}, 4000};
  for (std::size_t i = 0; i < draws.count; ++i) draws.values.push_back(rng.log_gamma(4));
  const Estimates found = bridge_log_evidence(4 * u - exp(u), draws, rng);
  CHECK(found.values[0] == Approx(std::log(6)).margin(4 * found.errors[0]));
  CHECK(found.errors[0] < 0.01);
}

TEST_CASE("maxima are found to many digits") {
  Problem p;
  const Expr y = numbers({2, 9, 4, 1, 7});
  SECTION("with a huge, uncentred predictor") {
    // Against 1..5 the slope is 0.2, and the line passes through (3, 4.6).
    const Expr a = p.flat("a"), b = p.flat("b");
    p.observe(y, "Normal", {a + b * (1e9 * (numbers({1, 2, 3, 4, 5}) + 1000)), 1.0});
    check_maximum(p.maximum(), {4.6 - 0.2 * 1003, 0.2e-9}, 1e-9);
  }
  SECTION("on a bound") {
    p.observe(3.0, "Binomial", {3.0, p.flat("p", {.lower = 0.0, .upper = 1.0})});
    check_maximum(p.maximum(), {1}, 0);
  }
  SECTION("on a face of a simplex") {
    const Expr w = p.add("w", make_flat({.kind = SupportKind::simplex, .lower = 0.0, .upper = 1.0}, 1, 4));
    p.factor(xlogy(numbers({1, 0, 3, 0}), w));
    check_maximum(p.maximum(), {0.25, 0, 0.75, 0}, 1e-9);
  }
  SECTION("at a kink") {
    const Expr centre = p.flat("centre"), scale = p.flat("scale", {.lower = 0.0});
    p.observe(y, "Laplace", {centre, scale});
    check_maximum(p.maximum(), {4, 2.6}, 1e-9);
  }
  SECTION("where two walls meet") {
    const Expr centre = p.flat("centre"), reach = p.flat("reach", {.lower = 0.0});
    p.observe(y, "Uniform", {centre - reach, centre + reach});
    check_maximum(p.maximum(), {5, 4}, 1e-9);
  }
  SECTION("in thousands of dimensions") {
    std::vector<double> scales;
    for (int i = 0; i < 3000; ++i) scales.push_back(std::pow(10, i % 7 - 3));
    const Expr x = p.add("x", make_flat({}, scales.size())) / numbers(scales);
    p.factor(2 * x - exp(x));
    check_maximum(p.maximum(), (std::numbers::ln2 * numbers(scales))->values, 1e-8);
  }
}

TEST_CASE("a maximum that is no answer is doubted") {
  Problem p;
  const Expr a = p.flat("a"), x = numbers({-2, -1, 1, 3});
  SECTION("separation") {
    p.observe(numbers({0, 0, 1, 1}), "Bernoulli", {inv_logit(a + p.flat("b") * x)});
    CHECK_THAT(doubt_of(p.maximum()), Contains("not attained") && Contains("`b`"));
  }
  SECTION("collinearity") {
    p.observe(numbers({0.3, 1, 2, 2}), "Normal", {a * x + p.flat("b") * (2 * x), 1.0});
    CHECK_THAT(doubt_of(p.maximum()), Contains("not unique") && Contains("`a`"));
  }
  SECTION("a plateau") {
    p.observe(x, "Laplace", {a, 1.0});
    CHECK_THAT(doubt_of(p.maximum()), Contains("not unique"));
  }
  SECTION("an exact fit") {
    p.observe(0.7 * x, "Normal", {a * x, p.flat("sigma", {.lower = 0.0})});
    CHECK_THAT(doubt_of(p.maximum()), Contains("not finite") && Contains("`sigma`"));
  }
  SECTION("a hierarchy whose spike is far from its hill") {
    const Expr tau = p.add("tau", make_dist("HalfNormal", {5.0}));
    p.observe(x, "Normal", {p.add("theta", make_dist("Normal", {a, tau}, 4)), 0.01});
    CHECK_THAT(doubt_of(p.maximum(Maximise::posterior)), Contains("not finite") && Contains("`tau`"));
  }
}

TEST_CASE("starting points meet a support that the data set, or the statement at fault is named") {
  Problem p;
  Rng rng(1);
  const Expr ends = p.add("ends", make_flat({}, 6));
  p.observe(numbers({300, -40, 5, -900, 60, 1}), "Uniform",
            {numbers({0, 1, 0, 1, 0, 0}) * ends - 0.5, numbers({1, 0, 1, 0, 1, 1}) * ends});
  const Unconstrained space(p.part);
  const Points starts{{space.free}, 8, starting_points(p.part, space, 8, rng)};
  for (const double height : values_at(space.log_density(), starts)) CHECK(std::isfinite(height));
  p.part.terms.push_back({Term::Kind::event, less(square(ends), 1 - exp(ends) - 2)});
  CHECK_THROWS_WITH(starting_points(p.part, Unconstrained(p.part), 8, rng), Contains("this event is false"));
}

TEST_CASE("samplers agree with the Gamma-Poisson posterior and evidence") {
  Problem p;
  const Expr rate = p.add("rate", make_dist("Gamma", {3.0, 1.0}));
  p.observe(numbers({8, 4, 5}), "Poisson", {rate});
  const auto sampler = std::get<0>(p.claim(GENERATE(claim_importance, claim_smc)));
  CHECK(!sampler->doubt());
  check_mean(*sampler, rate, 5);
  check_evidence(*sampler, std::lgamma(20) - 20 * std::log(4) - std::log(2.0 * 40320 * 24 * 120));
}

TEST_CASE("two far modes are weighed, or doubted by a single Normal") {
  Problem p;
  const Expr x = p.add("x", make_dist("Normal", {100.0, 10.0}));
  // The modes are equally far from the prior's mean, and one is three times as heavy.
  const auto bump = [&](double centre) { return make_dist("Normal", {centre, 0.1}).log_density(x); };
  p.factor(logaddexp(bump(92), std::log(3) + bump(108)));
  const auto sampler = std::get<0>(p.claim(GENERATE(claim_importance, claim_smc)));
  check_mean(*sampler, less(100.0, x), 0.75);
  check_evidence(*sampler, std::log(4) + make_dist("Normal", {0.0, std::sqrt(100.01)}).log_density(8.0).value());
  CHECK_THAT(std::get<0>(p.claim(claim_laplace, true))->doubt().value().message, Contains("several modes"));
}

TEST_CASE("importance sampling refuses a funnel") {
  Problem p;
  p.add("x", make_dist("Normal", {0.0, exp(p.add("v", make_dist("Normal", {0.0, 1.5})))}, 9));
  CHECK(std::holds_alternative<Refusal>(p.claim(claim_importance)));
}

TEST_CASE("importance sampling doubts a peak that stands on a shelf of equal mass") {
  Problem p;
  const Expr x = p.add("x", make_dist("Normal", {0.0, 10.0}, 3));
  p.factor(softplus(3 * std::log(1000) - sum(square(x / 0.01)) / 2));
  CHECK_THAT(std::get<0>(p.claim(claim_importance))->doubt().value().message, Contains("far from its peak"));
}

TEST_CASE("SMC moves discrete unknowns") {
  Problem p;
  const Expr rate = p.add("rate", make_dist("Gamma", {4.0, 0.5})), n = p.add("n", make_dist("Poisson", {rate}));
  p.observe(6.0, "Binomial", {n, 0.5});
  // Thinning: the 6 are Poisson(rate / 2), so rate is Gamma(10, 1), and the others are Poisson(rate / 2) again.
  const auto sampler = std::get<0>(p.claim(claim_smc));
  check_mean(*sampler, n, 11);
  check_evidence(*sampler, std::log(84.0 / 1024));
}

TEST_CASE("the Laplace approximation of a Normal is exact") {
  Problem p;
  const Expr x = p.add("x", make_dist("Normal", {0.0, 3.0}));
  p.observe(10.0, "Normal", {x, 4.0});
  const auto sampler = std::get<0>(p.claim(claim_laplace, true));
  check_mean(*sampler, x, 3.6);
  CHECK(!sampler->doubt());
  CHECK(sampler->log_evidence().values[0] == Approx(-2 - std::log(5 * std::sqrt(2 * std::numbers::pi))).epsilon(1e-9));
}

}  // namespace
}  // namespace bmod
