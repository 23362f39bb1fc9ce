#include "lang/graph/ode.hpp"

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

TEST_CASE("a stiff problem stops at the limit of steps") {
  const Expr rate = Expr::unknown(4, 1);
  CHECK(std::isnan(solutions(solve_ode({now, level, rate * (cos(now) - level), 0.0, {1}}), rate, {1e9})[0]));
}
