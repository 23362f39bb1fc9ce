#include "runtime/infer/quadrature/quadrature.hpp"

#include <catch2/catch.hpp>
#include <cmath>
#include <numbers>
#include <set>

#include "runtime/infer/forward.hpp"
#include "tests/distributions/named.hpp"
#include "tests/numeric/parts.hpp"

using namespace bmod;
using namespace bmod::test;

namespace {

constexpr double pi = std::numbers::pi;

std::shared_ptr<Quadrature> claimed(const Part& part) { return std::get<0>(Quadrature::claim(part, {})); }

// The answer is within its own bound, and that bound is small.
void check(const Estimates& found, double truth, std::size_t i = 0) {
  INFO("found " << found.values[i] << " ± " << found.errors[i] << " for " << truth);
  CHECK_FALSE(found.doubt);
  CHECK(std::abs(found.values[i] - truth) <= found.errors[i] + 1e-14 * std::abs(truth));
  CHECK(found.errors[i] <= 1e-6 * (truth == 0 ? 1 : std::abs(truth)));
}

double normal_tail(double z) { return std::erfc(z / std::sqrt(2)) / 2; }

}  // namespace

TEST_CASE("a Gamma posterior has its moments, evidence and quantiles") {
  Part part;
  const Expr rate = declare(part, "rate", make_dist("Exponential", {1.0}));
  observe(part, {0, 0}, make_dist("Poisson", {rate}, 2));
  const auto rule = claimed(part);
  check(rule->log_evidence(), -std::log(3));
  check(rule->expect(square(rate)), 2.0 / 9);
  check(rule->expect(less(1.0, rate)), std::exp(-3));
  check(rule->expect(less(30.0, rate)), std::exp(-90));
  check(rule->expect(floor(rate)), 1 / std::expm1(3));
  check(rule->expect(max(rate - 1, 0.0)), std::exp(-3) / 3);
  check(rule->quantiles(rate, std::vector{0.025, 0.975}), -std::log(0.025) / 3, 1);
}

TEST_CASE("a narrow peak far away and a spike on a slope are both found") {
  Part part;
  const Expr x = declare(part, "x", make_flat({}, 1));
  add_factor(part, logaddexp(-square((x - 5000.25) / 0.001) / 2 - std::log(0.001),
                             -square((x - 4000) / 500) / 2 - std::log(500)));
  const auto rule = claimed(part);
  check(rule->log_evidence(), std::log(2 * std::sqrt(2 * pi)));
  check(rule->expect(x), 4500.125);
}

TEST_CASE("a density may be infinite at its ends") {
  Part part;
  const Expr p = declare(part, "p", make_dist("Beta", {0.5, 0.5}));
  check(claimed(part)->expect(sqrt(p)), 2 / pi);
}

TEST_CASE("heavy tails keep their mass, and a mean that diverges is doubted") {
  Part part;
  const Expr x = declare(part, "x", make_dist("Cauchy", {0.0, 1.0}));
  const auto rule = claimed(part);
  check(rule->expect(less(1e6, x)), std::atan(1e-6) / pi);
  check(rule->expect(sqrt(abs(x))), std::sqrt(2));
  CHECK(std::isnan(rule->expect(x).values[0]));
  CHECK(rule->expect(abs(x)).values[0] == infinity);
  CHECK(rule->expect(1 / (x - 1)).doubt);
  CHECK(rule->expect(log(x)).doubt);
}

TEST_CASE("an improper posterior is refused") {
  Part part;
  const Expr scale = declare(part, "scale", make_flat({.lower = 0.0}, 1));
  observe(part, {1}, make_dist("Normal", {0.0, scale}));
  CHECK_THAT(std::get<Refusal>(Quadrature::claim(part, {})).reason,
             Catch::Contains("`scale`") && Catch::Contains("improper"));
}

TEST_CASE("two correlated unknowns have their chances and quantiles in any direction") {
  Part part;
  const Expr a = declare(part, "a", make_dist("Normal", {1.0, 3.0}));
  const Expr b = declare(part, "b", make_dist("Normal", {a, 4.0}));
  const auto rule = claimed(part);
  check(rule->expect(a * b), 10);
  check(rule->expect(less(7.0, a)), normal_tail(2));
  check(rule->expect(less(6.0, b)), normal_tail(1));
  check(rule->expect(less(41.0, b)), normal_tail(8));
  check(rule->expect(abs(b - a)), 4 * std::sqrt(2 / pi));
  check(rule->quantiles(exp(b / 5), std::vector{normal_tail(2)}), std::exp(-1.8));
}

TEST_CASE("bounds may depend on another unknown, and events may cut the plane") {
  Part part;
  const Expr x = declare(part, "x", make_dist("Uniform", {0.0, 1.0}));
  const Expr y = declare(part, "y", make_dist("Uniform", {0.0, x}));
  check(claimed(part)->expect(y), 0.25);
  require_event(part, less(1.0, x + y));
  check(claimed(part)->log_evidence(), std::log(1 - std::log(2)));
}

TEST_CASE("draws are distinct, and follow the posterior") {
  Part part;
  const Expr a = declare(part, "a", make_dist("Exponential", {1.0}));
  const bool has_two = GENERATE(false, true), is_cut = GENERATE(false, true);
  const Expr b = has_two ? declare(part, "b", make_dist("Exponential", {1.0})) : Expr(2.0);
  if (is_cut) require_event(part, less(b, a));
  const std::size_t count = has_two && is_cut ? 2000 : 100'000;
  Rng rng(1);
  // Given a > b, the excess is exponential again.
  const std::vector<double> draws = values_at(is_cut ? a - b : a, claimed(part)->draw(count, rng));
  const std::set<double> sorted(draws.begin(), draws.end());
  CHECK(sorted.size() == count);
  double furthest = 0, rank = 0;
  for (const double x : sorted) furthest = std::max(furthest, std::abs(++rank / count + std::expm1(-x)));
  CHECK(furthest * std::sqrt(count) < 1.95);  // Kolmogorov's test, at 0.001
}
