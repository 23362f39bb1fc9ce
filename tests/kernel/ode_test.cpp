#include "lang/graph/ode/ode.hpp"

#include <catch2/catch.hpp>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/target.hpp"

using namespace bmod;

namespace {

const Expr now = Expr::unknown(1, 1), level = Expr::unknown(2, 1), pair = Expr::unknown(3, 2);

std::vector<double> solutions(const Expr& e, const Expr& unknown, const std::vector<double>& points) {
  return Program({&unknown, 1}, {&e, 1}).evaluate(points, points.size() / unknown.size());
}

}  // namespace

TEST_CASE("a known problem folds to its solution") {
  const Expr y = solve_ode({now, level, cos(now) * level, 2.0, {1, 1, 2.5, 9}, 1});
  REQUIRE(y.known());
  const std::vector<double> times{1, 1, 2.5, 9};
  for (std::size_t i = 0; i < times.size(); ++i) {
    CHECK(y.value(i) == Approx(2 * std::exp(std::sin(times[i]) - std::sin(1))).epsilon(2e-5));
  }
}

TEST_CASE("an oscillator and its gradient follow the closed form") {
  const Expr x = Expr::unknown(4, 2), amplitude = element(x, 0), frequency = element(x, 1);
  const Expr motion = concat({element(pair, 1), -square(frequency) * element(pair, 0)});
  const Expr path = solve_ode({now, pair, motion, concat({amplitude, 0.0}), {1, 3}, 0, 1e-10, 1e-10});
  std::size_t gradients = 0;
  const std::vector<double> points{1.5, 0.7, -2, 6};
  const std::vector<double> rows = Target(x, element(path, 2), gradients).evaluate(points, 2);
  for (std::size_t p = 0; p < 2; ++p) {
    const double a = points[2 * p], w = points[2 * p + 1];
    CHECK(rows[3 * p] == Approx(a * std::cos(3 * w)).margin(1e-7).epsilon(0));
    CHECK(rows[3 * p + 1] == Approx(std::cos(3 * w)).margin(1e-7).epsilon(0));
    CHECK(rows[3 * p + 2] == Approx(-3 * a * std::sin(3 * w)).margin(1e-7).epsilon(0));
  }
}

TEST_CASE("a lane that blows up is NaN from then on, and leaves the others alone") {
  const Expr rate = Expr::unknown(4, 1);
  const Expr y = solve_ode({now, level, rate * square(level), 1.0, {0.25, 1}});
  const std::vector<double> together = solutions(y, rate, {0.5, 2, not_a_number}), alone = solutions(y, rate, {0.5});
  CHECK(together[1] == Approx(2).epsilon(1e-5));
  CHECK(together[1] == alone[1]);
  CHECK(together[2] == Approx(2).epsilon(1e-5));
  CHECK(std::isnan(together[3]));
  CHECK(std::isnan(together[4]));
}

TEST_CASE("a long but feasible solve is not given up") {
  const Expr rate = Expr::unknown(4, 1);
  const double found = solutions(solve_ode({now, level, rate * (1.0 - level), 0.0, {1}}), rate, {1e5})[0];
  CHECK(found == Approx(1).epsilon(1e-4));
}

TEST_CASE("a stiff lane takes the stiff method by itself") {
  const Expr rate = Expr::unknown(4, 1);
  const Expr y = solve_ode({now, level, rate * (cos(now) - level), 0.0, {1}});
  const std::vector<double> rates{2, 1e3, 1e9, 1e20}, found = solutions(y, rate, rates);
  for (std::size_t p = 0; p < rates.size(); ++p) {
    const double k = rates[p];
    CHECK(found[p] == Approx((std::cos(1) + std::sin(1) / k - std::exp(-k)) / (1 + 1 / (k * k))).epsilon(1e-5));
    CHECK(found[p] == solutions(y, rate, {k})[0]);
  }
}

TEST_CASE("the stiff method carries sensitivities") {
  // The second state follows the square of the first so closely that it is (a exp(-k t))^2.
  const Expr x = Expr::unknown(4, 2), slow = element(pair, 0);
  const Expr motion = concat({-element(x, 1) * slow, 1e8 * (square(slow) - element(pair, 1))});
  const Expr path = solve_ode({now, pair, motion, concat({element(x, 0), 0.0}), {3}});
  std::size_t gradients = 0;
  const double a = 1.5, k = 0.7, y = a * a * std::exp(-6 * k);
  const std::vector<double> row = Target(x, element(path, 1), gradients).evaluate(std::vector{a, k}, 1);
  CHECK(row[0] == Approx(y).epsilon(2e-5));
  CHECK(row[1] == Approx(2 * y / a).epsilon(1e-4));
  CHECK(row[2] == Approx(-6 * y).epsilon(1e-4));
}

TEST_CASE("a gradient follows the time of a switch") {
  const Expr x = Expr::unknown(4, 1);
  std::size_t gradients = 0;
  const auto at = [&](const Expr& slope, double value) {
    return Target(x, solve_ode({now, level, slope, 0.0, {10}}), gradients).evaluate(std::vector{value}, 1);
  };
  const std::vector<double> pulse = at(both(less(x, now), less(now, x + 0.01)) - 0.5 * level, 7);
  const double y = 2 * std::expm1(0.005) * std::exp(-1.5);
  CHECK(pulse[0] == Approx(y).epsilon(2e-5));
  CHECK(pulse[1] == Approx(0.5 * y).epsilon(1e-4));
  // It rises at 1 until it is x, and at 3 from then on.
  const std::vector<double> ramp = at(select(less(level, x), 1.0, 3.0), 4);
  CHECK(ramp[0] == Approx(22).epsilon(1e-4));
  CHECK(ramp[1] == Approx(-2).epsilon(1e-4));
}

TEST_CASE("a solve that needs too many steps is told from one that blows up") {
  const Expr rate = Expr::unknown(4, 1);
  const Expr swing = concat({rate * element(pair, 1), -rate * element(pair, 0)});
  CHECK(is_given_up(solutions(solve_ode({now, pair, swing, broadcast(1.0, 2), {1}}), rate, {1e9})[0]));
  CHECK(!is_given_up(solutions(solve_ode({now, level, rate * square(level), 1.0, {1}}), rate, {2})[0]));
}
