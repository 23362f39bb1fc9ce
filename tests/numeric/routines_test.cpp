// The numerical routines, against answers from algebra.
#include <catch2/catch.hpp>
#include <cmath>
#include <numbers>

#include "lang/numeric/integral.hpp"
#include "lang/numeric/minimise.hpp"
#include "lang/numeric/root.hpp"

using namespace bmod;

namespace {

template <typename Function>
std::vector<double> each(std::vector<double> points, Function f) {
  for (double& x : points) x = f(x);
  return points;
}

template <typename Function>
double integral_of(Function f, double from, double to) {
  return integrate_outward([&](std::vector<double> points) { return each(std::move(points), f); }, from, to, 1);
}

template <typename Function>
Minimum minimum_of(Function f, bool may_leave_grid = false) {
  return minimise(
      {[&](const std::vector<double>& x) { return Readings{each(x, f)}; }, {-1, 0, 1, 2}, 1, may_leave_grid});
}

}  // namespace

TEST_CASE("a jump of any size is found to its last digit, in about 64 steps") {
  for (const double jump : {-1e300, -3.7, -1e-310, 0.0, 5e-324, 1e-17, 0.1, 12345.678, 1.7e308}) {
    int steps = 0;
    CHECK(first_past({}, [&](double x) { return ++steps, x >= jump; }) == jump);
    CHECK(steps <= 66);
  }
  CHECK(first_past({0, 1}, [](double) { return false; }) == 1);
  CHECK(first_past({}, [](double x) { return x == infinity; }) == infinity);
}

TEST_CASE("a search among whole numbers tries no others, and none outside its bracket") {
  for (const double low : {-infinity, -8.0, -1.0}) {
    for (const double jump : {0.0, 1.0, 17.0, 1e6 + 1, 0x1p53, 1e200}) {
      bool is_orderly = true;
      const auto is_past = [&](double x) {
        is_orderly = is_orderly && x == std::floor(x) && x > low;
        return x >= jump;
      };
      CHECK(first_past({.low = low, .whole = true}, is_past) == jump);
      CHECK(is_orderly);
    }
  }
}

TEST_CASE("a smooth root takes few steps, and a jump ends on its shortest spelling") {
  RootSearch cube({.tolerance = 1e-11, .guess = 1, .scale = 1});
  int steps = 0;
  for (; !cube.done(); ++steps) cube.take(std::pow(cube.point(), 3) - 2);
  CHECK(std::abs(cube.point() - std::cbrt(2.0)) < 1e-11);
  CHECK(steps < 15);

  RootSearch step({.tolerance = 1e-11, .guess = 5, .scale = 1});
  while (!step.done()) step.take(step.point() >= 0.3 ? 1 : -1);
  CHECK(step.point() == 0.3);

  RootSearch undefined({});
  undefined.take(not_a_number);
  CHECK((undefined.done() && std::isnan(undefined.point())));
}

TEST_CASE("integrals reach to infinity, across kinks, and say when they diverge") {
  using std::numbers::pi;
  const auto near = [](double x) { return Approx(x).epsilon(1e-12); };
  CHECK(integral_of([](double x) { return std::exp(-x * x / 2); }, 0, -infinity) == near(std::sqrt(pi / 2)));
  CHECK(integral_of([](double x) { return 1 / (1 + x * x); }, 0, infinity) == near(pi / 2));
  CHECK(integral_of([](double x) { return std::exp(-std::abs(x - 0.3)); }, 0, infinity) == near(2 - std::exp(-0.3)));
  CHECK(integral_of([](double x) { return 1 / (1 + x); }, 0, infinity) == infinity);
}

TEST_CASE("a minimum may be smooth, a kink, at an end, far away or absent") {
  CHECK(std::abs(minimum_of([](double x) { return std::exp(x) - 2 * x; }).place - std::numbers::ln2) < 1e-9);
  CHECK(std::abs(minimum_of([](double x) { return std::abs(x - 0.3); }).place - 0.3) < 1e-10);
  CHECK(minimum_of([](double x) { return x; }).place == -1);
  CHECK(std::abs(minimum_of([](double x) { return (x - 500) * (x - 500); }, true).place - 500) < 1e-7);
  CHECK_FALSE(minimum_of([](double x) { return -x; }, true).is_attained);
}
